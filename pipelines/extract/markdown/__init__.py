"""Writing a page's blocks as Markdown (CommonMark, with GitHub's tables).

The words are the blocks' own, as they are indexed. The page's tree only says what they stand in, such as a list.
A converter of whole documents could not leave out just the blocks that a site repeats.
"""

from pipelines.boilerplate.template import Template
from pipelines.extract.base import Tree, Unreadable
from pipelines.extract.markdown.layout import write_tree
from pipelines.extract.markdown.selection import chosen_blocks

NO_COPY = "this page asks search engines not to show a copy of it"


def write(tree: Tree, template: Template, section: str) -> str:
    """Raises `Unreadable`, with the outcome "no_copy" or "no_section"."""
    if tree.page.nosnippet or tree.page.noarchive:
        raise Unreadable("no_copy", NO_COPY)
    return write_tree(tree, chosen_blocks(tree.page, template, section))
