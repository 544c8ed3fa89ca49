"""Has LibreOffice write the files in this folder: `python make.py`. They are kept, so the tests do not need it."""

# ruff: noqa: E501
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

ODF = "urn:oasis:names:tc:opendocument:xmlns"
NAMES = {name: f"{ODF}:{name}:1.0" for name in ("office", "text", "table", "style", "meta", "presentation")} | {
    "draw": f"{ODF}:drawing:1.0",
    "svg": f"{ODF}:svg-compatible:1.0",
    "fo": f"{ODF}:xsl-fo-compatible:1.0",
    "number": f"{ODF}:datastyle:1.0",
    "of": f"{ODF}:of:1.2",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xlink": "http://www.w3.org/1999/xlink",
}
META = "<dc:title>Harbour handbook</dc:title><dc:subject>Rules for members</dc:subject><dc:date>2024-01-31T12:00:00</dc:date>"
STYLES = """
<office:styles>
  <style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph" style:default-outline-level="1"><style:text-properties fo:font-size="20pt"/></style:style>
  <style:style style:name="Heading_20_2" style:display-name="Heading 2" style:family="paragraph" style:default-outline-level="2"><style:text-properties fo:font-size="15pt"/></style:style>
  <style:style style:name="Frame" style:family="graphic"/>
  <text:list-style style:name="dots"><text:list-level-style-bullet text:level="1" text:bullet-char="•"/></text:list-style>
</office:styles>
<office:automatic-styles>
  <style:style style:name="bold" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>
  <style:style style:name="box" style:family="graphic" style:parent-style-name="Frame"/>
  <style:style style:name="break" style:family="paragraph" style:parent-style-name="Heading_20_1"><style:paragraph-properties fo:break-before="page"/></style:style>
  <number:date-style style:name="iso"><number:year number:style="long"/><number:text>-</number:text><number:month number:style="long"/><number:text>-</number:text><number:day number:style="long"/></number:date-style>
  <style:style style:name="day" style:family="table-cell" style:data-style-name="iso"/>
  <style:style style:name="role" style:family="presentation"/>
  <style:page-layout style:name="sheet"/>
</office:automatic-styles>
<office:master-styles>
  <style:master-page style:name="Standard" style:page-layout-name="sheet"><style:header><text:p>Letterhead</text:p></style:header></style:master-page>
</office:master-styles>
"""
LINK = '<text:a xlink:type="simple" xlink:href="http://h.test/tides">tide tables</text:a>'
COMMENT = "<office:annotation><dc:creator>Editor</dc:creator><text:p>Ask the numbat</text:p></office:annotation>"


def p(text):
    return f"<text:p>{text}</text:p>"


def table(name, *rows, more=""):
    def cell(text):
        if text.startswith("<table:"):
            return text
        return f'<table:table-cell office:value-type="string">{text if text[0] == "<" else p(text)}</table:table-cell>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    columns = f'<table:table-column table:number-columns-repeated="{len(rows[0])}"/>'
    return f'<table:table table:name="{name}">{more}{columns}{body}</table:table>'


def frame(content, y, attributes=""):
    return f'<draw:frame {attributes} svg:x="2cm" svg:y="{y}cm" svg:width="9cm" svg:height="2cm">{content}</draw:frame>'


def box(text, y, attributes=""):
    return frame(f"<draw:text-box>{p(text)}</draw:text-box>", y, attributes)


FEES = [["Boat", "Fee"], ["Skiff", "120"]]
TEXT = f"""<office:text>
<text:tracked-changes><text:changed-region text:id="cut"><text:deletion>
  <office:change-info><dc:creator>Editor</dc:creator><dc:date>2024-01-30T12:00:00</dc:date></office:change-info>{p("struck out")}
</text:deletion></text:changed-region></text:tracked-changes>
<text:h text:style-name="Heading_20_1" text:outline-level="1">Moorings</text:h>
<text:p>The quok<text:span text:style-name="bold">ka</text:span><text:note text:note-class="footnote"><text:note-citation>1</text:note-citation><text:note-body>{p("A small wallaby")}</text:note-body></text:note> reads the {LINK}.<text:change text:change-id="cut"/></text:p>
<text:list text:style-name="dots"><text:list-item>{p("Oars")}</text:list-item><text:list-item>{p("Rope" + COMMENT)}</text:list-item></text:list>
<text:h text:style-name="Heading_20_2" text:outline-level="2">Fees</text:h>
{table("Fees", *FEES)}
<text:h text:style-name="break" text:outline-level="1">Winter</text:h>
{p("Café<text:tab/>closed" + box("Beware of the wombat", 1, 'draw:style-name="box" text:anchor-type="paragraph"'))}
</office:text>"""
SUM = '<table:table-cell table:formula="of:=40+2" office:value-type="float" office:value="42"/>'
DAY = '<table:table-cell table:style-name="day" office:value-type="date" office:date-value="2024-03-04"/>'
SHEETS = f"""<office:spreadsheet>
{table("Fees", *FEES, [COMMENT + p("quokka"), SUM], more=f"<table:shapes>{box('Beware of the wombat', 5)}</table:shapes>")}
{table("Winter", ["Café", DAY], [p(LINK), "closed"])}
</office:spreadsheet>"""
TITLE, NOTES = (f'presentation:class="{role}" presentation:style-name="role"' for role in ("title", "notes"))
SLIDES = f"""<office:presentation>
<draw:page draw:name="page1" draw:master-page-name="Standard">
  {box("The quokka reads the " + LINK, 5)}{box("Moorings", 1, TITLE)}
  <draw:g>{box("Beware of the wombat", 8)}{box("Oars", 11)}</draw:g>
  <presentation:notes>{box("A small wallaby", 1, NOTES)}</presentation:notes>
</draw:page>
<draw:page draw:name="page2" draw:master-page-name="Standard">{frame(table("Fees", *FEES), 5)}</draw:page>
<draw:page draw:name="page3" draw:master-page-name="Standard">{box("Winter", 1, TITLE)}{box("Café closed", 5)}</draw:page>
</office:presentation>"""

for kind, body, formats in [
    ("text", TEXT, ["odt", "docx", "epub", "pdf"]),
    ("spreadsheet", SHEETS, ["ods", "xlsx"]),
    ("presentation", SLIDES, ["odp", "pptx"]),
]:
    names = " ".join(f'xmlns:{name}="{uri}"' for name, uri in NAMES.items())
    with TemporaryDirectory() as folder:
        (source := Path(folder, f"harbour.f{formats[0]}")).write_text(
            f'<?xml version="1.0" encoding="UTF-8"?><office:document {names} office:version="1.3" '
            f'office:mimetype="application/vnd.oasis.opendocument.{kind}"><office:meta>{META}</office:meta>'
            f"{STYLES}<office:body>{body}</office:body></office:document>"
        )
        for suffix in formats:
            command = ["soffice", "--headless", "--convert-to", suffix, "--outdir", Path(__file__).parent, source]
            subprocess.run(command, check=True)
