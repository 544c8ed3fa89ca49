"""PowerPoint's pptx. Each slide is a section, with its speaker's notes at the end."""

from pipelines.extract.documents import drawing
from pipelines.extract.documents.base import Packaged, slide
from pipelines.extract.documents.package import Package, attribute, find_all
from pipelines.items.page import Fetched


class Pptx(Packaged):
    types = ("application/vnd.openxmlformats-officedocument.presentationml.presentation",)
    suffixes = (".pptx", ".pptm", ".ppsx", ".potx")
    part = "ppt/presentation.xml"

    def html(self, package: Package, fetched: Fetched) -> str:
        relations = package.relations(main := package.main())
        slides = package.xml(main).iterfind("{*}sldIdLst/{*}sldId")
        return "".join(_slide(package, relations[attribute(each, "id")].target, n) for n, each in enumerate(slides, 1))


def _slide(package: Package, name: str, number: int) -> str:
    root, relations, title = package.xml(name), package.relations(name), ""
    for shape in find_all(root, "sp"):
        if drawing.placeholder(shape) in ("title", "ctrTitle"):
            title = " ".join(drawing.line(paragraph, relations) for paragraph in find_all(shape, "p"))
            shape.clear()
            break
    more = (drawing.part_html(package, each) for each in package.related(name, "chart", "diagramData", "notesSlide"))
    return slide(number, title, drawing.html(root, relations) + "".join(more))
