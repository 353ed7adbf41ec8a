"""TMX, the XML in which translation memories are exchanged."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from minitfm.data.limits import UNIT_BYTES
from minitfm.data.readers.files import File
from minitfm.data.readers.languages import Request
from minitfm.data.readers.reading import Reading, Report
from minitfm.data.readers.records import read_records, require_shallow
from minitfm.errors import InputError

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
FORMATTING = {"bpt", "ept", "it", "ph", "ut"}  # these hold the original document's markup


def read(file: File, request: Request | None) -> Reading:
    report = Report(file.name)
    return read_records(records(file, report), request, report)


def records(file: File, report: Report) -> Iterator[tuple[int, Any]]:
    report.unit = "unit"
    return enumerate(_units(file), 1)


def _units(file: File) -> Iterator[dict[str, str]]:
    """Each translation unit, as its text by language, with the memory's source language first."""
    body, source_language, depth, unit_began = None, "", 0, 0
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    with file.open() as stream:  # as bytes, since XML names its own encoding
        try:
            while block := stream.read(1 << 16):
                file.require_size(stream.tell() - unit_began, UNIT_BYTES, "has one unit of")
                parser.feed(block)
                for event, element in parser.read_events():
                    require_shallow(depth := depth + (1 if event == "start" else -1), file.name)
                    if _tag(element) == "header":
                        source_language = element.get("srclang", "").lower()
                    elif _tag(element) == "body":
                        body = element
                    elif event == "end" and _tag(element) == "tu" and body is not None:
                        yield _versions(element, source_language)
                        body.clear()  # or the whole file would pile up in memory
                        unit_began = stream.tell()
            parser.close()
        except InputError:
            raise
        except (ElementTree.ParseError, ValueError, LookupError) as error:
            raise InputError(
                f"{file} cannot be read as XML ({error}). Export it again, in UTF-8."
            ) from None
    if body is None:
        raise InputError(f"{file} is XML, but not TMX. Export it as TMX or as CSV.")


def _versions(unit: ElementTree.Element, source_language: str) -> dict[str, str]:
    versions = [
        (version.get(XML_LANG) or version.get("lang", ""), _text(segment))
        for version in unit.iterfind("{*}tuv")
        for segment in version.iterfind("{*}seg")
    ]
    return dict(sorted(versions, key=lambda version: version[0].lower() != source_language))


def _text(element: ElementTree.Element) -> str:
    pieces = [element.text or ""]
    for child in element:
        pieces += ["" if _tag(child) in FORMATTING else _text(child), child.tail or ""]
    return "".join(pieces)


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]  # without its namespace
