from pipelines import Block
from pipelines.boilerplate.sections import sections


def test_a_heading_with_no_anchor_leads_to_the_last_one_that_has():
    blocks = [Block("JSON", 2, "json"), Block("Processing", 3, "processing"), Block("Note", 3), Block("json_each")]
    assert [(section.title, section.anchor) for section in sections(blocks)[1]][-1] == ("Note", "processing")
