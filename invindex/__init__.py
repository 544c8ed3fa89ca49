"""A search library: analysis, barrels, a query language, ranking and snippets."""

from invindex.document import TERM, Document, Inlinks, Section
from invindex.errors import BusyError, DamageError, FirkinError, FormatError, InputError, QueryError, WriteError
from invindex.results import Facets, Result, Results, SectionLink

__all__ = [
    "TERM",
    "BusyError",
    "DamageError",
    "Document",
    "Facets",
    "FirkinError",
    "FormatError",
    "Inlinks",
    "InputError",
    "QueryError",
    "Result",
    "Results",
    "Section",
    "SectionLink",
    "WriteError",
]
