"""XMP sidecars, with the description and keywords where Immich and digiKam read them.

People and photo libraries write to the same file. So it also records what clipsay put there, and a
later run replaces that and nothing else.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from clipsay.outputs.formats import Format, Sidecar
from clipsay.outputs.lines import text_line
from clipsay.outputs.verdicts import DOUBTFUL_BELOW
from clipsay.results import Caption
from clipsay.text.tagging import content_words

_NAMESPACES = {
    "x": "adobe:ns:meta/",
    "xml": "http://www.w3.org/XML/1998/namespace",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "clipsay": "urn:clipsay:xmp:1.0/",
}
_PACKET = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n{}\n<?xpacket end="w"?>\n'


def _merged(captions: Sequence[Caption], existing: bytes) -> str:
    metadata = _Metadata(existing)
    _describe(metadata, "\n".join(text_line(c, named=False) for c in captions).strip())
    _tag(metadata, _keywords(captions))
    return str(metadata)


def _describe(metadata: "_Metadata", ours: str) -> None:
    """Someone's own description stays above ours. If they have rewritten ours, it stays so."""
    earlier = "".join(metadata.texts("clipsay:Description"))
    # Immich writes both, and prefers the second.
    for name in ["dc:description", *filter(metadata.texts, ["tiff:ImageDescription"])]:
        entry = metadata.default_language(name)
        text = (entry.text or "").strip()
        if earlier and earlier in text:
            entry.text = ours.join(text.rsplit(earlier, 1))
        elif not (earlier and text) and ours not in text:
            entry.text = f"{text}\n\n{ours}".lstrip()
    metadata.put("clipsay:Description", "rdf:Seq", [ours])


def _tag(metadata: "_Metadata", keywords: list[str]) -> None:
    """One of ours that someone has deleted stays deleted."""
    subjects, paths = metadata.texts("dc:subject"), metadata.texts("lr:hierarchicalSubject")
    # Immich reads only the first list that it finds, so a new one must hold what the others do.
    tags = metadata.texts("digiKam:TagsList") or [p.replace("|", "/") for p in paths] or subjects
    earlier = metadata.texts("clipsay:Keywords")
    theirs = {word.casefold() for word in [*subjects, *tags] if word not in earlier}
    ours = [word for word in keywords if word.casefold() not in theirs]

    def updated(words: list[str]) -> list[str]:
        kept = [word for word in words if word in ours or word not in earlier]
        return [*kept, *(word for word in ours if word not in earlier)]

    metadata.put("dc:subject", "rdf:Bag", updated(subjects))
    metadata.put("digiKam:TagsList", "rdf:Seq", updated(tags))
    if paths:
        metadata.put("lr:hierarchicalSubject", "rdf:Bag", updated(paths))
    metadata.put("clipsay:Keywords", "rdf:Bag", ours)


def _keywords(captions: Iterable[Caption]) -> list[str]:
    """Things in the singular, and actions as "running", unless the video leaves them in doubt."""
    found = []
    for caption in captions:
        shown = {w.word for w in caption.words if w.support is None or w.support >= DOUBTFUL_BELOW}
        for word in content_words(caption.caption):
            if word.text in shown and word.kind == "object":
                found.append(word.lemma)
            elif word.text in shown and word.kind == "action" and word.text.endswith("ing"):
                found.append(word.text.lower())
    return list(dict.fromkeys(found))


class _Metadata:
    """A packet's properties, by names such as "dc:subject"."""

    def __init__(self, data: bytes) -> None:
        self._root = _parsed(data) if data.strip() else _empty()
        self._descriptions = self._root.findall("rdf:RDF/rdf:Description", _NAMESPACES)

    def texts(self, name: str) -> list[str]:
        return [entry.text for entry in self._list(name) if entry.text]

    def put(self, name: str, kind: str, texts: Sequence[str]) -> None:
        """An empty list is left out, as it would hide the tags inside the video."""
        if not texts:
            self._remove(_tag_of(name))
            return
        entries = self._list(name, kind)
        entries[:] = []
        for text in texts:
            SubElement(entries, _tag_of("rdf:li")).text = text

    def default_language(self, name: str) -> Element:
        entries, language = self._list(name, "rdf:Alt"), _tag_of("xml:lang")
        for entry in entries.iterfind("rdf:li", _NAMESPACES):
            if entry.attrib.setdefault(language, "x-default") == "x-default":
                return entry
        default = Element(_tag_of("rdf:li"), {language: "x-default"})
        default.text = next(iter(self.texts(name)), None)  # It is what programs showed so far.
        entries.insert(0, default)
        return default

    def _list(self, name: str, kind: str | None = None) -> Element:
        """The element that holds the property's entries. With a `kind`, it is made if need be."""
        tag, bare = _tag_of(name), None
        for description in self._descriptions:
            found = description.find(tag)
            if found is not None and (entries := found.find("rdf:*", _NAMESPACES)) is not None:
                return entries
            # A lone value may also stand as an attribute, or as the element's own text.
            bare = bare or description.get(tag) or (description.findtext(tag) or "").strip()
        entries = Element(_tag_of(kind or "rdf:Bag"))
        if bare:
            SubElement(entries, _tag_of("rdf:li")).text = bare
        if kind:
            self._remove(tag)
            SubElement(self._descriptions[0], tag).append(entries)
        return entries

    def _remove(self, tag: str) -> None:
        for description in self._descriptions:
            description.attrib.pop(tag, None)
            description[:] = [child for child in description if child.tag != tag]

    def __str__(self) -> str:
        ElementTree.indent(self._root, " ")
        text = ElementTree.tostring(self._root, "unicode")
        return _PACKET.format(text.replace("\r", "&#13;"))  # A bare one would be read as "\n".


def _parsed(data: bytes) -> Element:
    """Blank lines above the declaration are common, and XML forbids them."""
    parser = ElementTree.XMLParser(target=_Builder(insert_comments=True))
    try:
        root = ElementTree.XML(data.lstrip(), parser)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError(f"it is not XMP: {error}") from error
    if root.tag == _tag_of("rdf:RDF"):
        rdf, root = root, Element(_tag_of("x:xmpmeta"))
        root.append(rdf)
    if (found := root.find("rdf:RDF", _NAMESPACES)) is None:
        raise ValueError("it is not XMP")
    if found.find("rdf:Description", _NAMESPACES) is None:
        SubElement(found, _tag_of("rdf:Description"), {_tag_of("rdf:about"): ""})
    return root


def _empty() -> Element:
    return _parsed(f'<rdf:RDF xmlns:rdf="{_NAMESPACES["rdf"]}"/>'.encode())


class _Builder(ElementTree.TreeBuilder):
    def start_ns(self, prefix: str, uri: str) -> None:
        """Programs know other people's properties by their prefixes, which must therefore stay."""
        if prefix and prefix not in _NAMESPACES and uri not in _NAMESPACES.values():
            with suppress(ValueError):  # "ns0" and the like are ElementTree's own.
                ElementTree.register_namespace(prefix, uri)

    def doctype(self, *declaration: str) -> None:
        raise ValueError("it is not XMP: it has a DOCTYPE")


def _tag_of(name: str) -> str:
    prefix, local = name.split(":")
    return f"{{{_NAMESPACES[prefix]}}}{local}"


def _new(captions: Iterable[Caption]) -> list[str]:
    return [_merged(said, b"")] if (said := list(captions)) else []


for _prefix, _uri in _NAMESPACES.items():
    ElementTree.register_namespace(_prefix, _uri)

XMP = Format((".xmp",), sidecar=Sidecar(_new, keeps_extension=True, merge=_merged))
