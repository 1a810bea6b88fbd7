"""Formats that are recognised only to be named in a refusal."""

import re

from core.errors import DataError

_EXPORT = "save it as CSV or Parquet"
_UNPACK = "unpack it, or pack it with gzip or zip"
_OWN_TYPE = "send it with its own Content-Type, or upload it under its usual name"

# What it is, the endings of its names, how its bytes start, and the remedy. An ending that is also
# given to plain text, as .xls is, says nothing.
_FORMATS: tuple[tuple[str, str, bytes | None, str], ...] = (
    ("an SPSS file (.sav)", "sav zsav por", rb"\$FL[23]@", _EXPORT),
    ("a Stata file (.dta)", "dta", rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01", _EXPORT),
    ("a SAS file", "sas7bdat xpt", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", _EXPORT),
    ("a Weka ARFF file (.arff)", "arff", rb"(?:\s|%.*+)*+@(?i:relation)\s", _EXPORT),
    ("an R data file", "rds rda rdata", rb"RD[AX][23]\n", _EXPORT),
    ("a MATLAB file", "mat", rb"MATLAB \d\.\d MAT", _EXPORT),
    ("a NumPy file", "npy npz", rb"\x93NUMPY", _EXPORT),
    ("a Python pickle", "pkl pickle joblib", rb"\x80[\x02-\x05]", _EXPORT),
    ("an HDF5 file", "h5 hdf5", rb"\x89HDF", _EXPORT),
    ("an ORC file", "orc", None, _EXPORT),
    ("an Avro file", "avro", rb"Obj\x01", _EXPORT),
    ("a database", "sqlite sqlite3 duckdb mdb accdb dbf", rb"SQLite format 3\0", _EXPORT),
    ("a document", "pdf docx", rb"%PDF-\d", _EXPORT),
    ("an old (.xls) or encrypted Excel workbook", "", rb"\xd0\xcf\x11\xe0", "save it as .xlsx"),
    ("an OpenDocument, Numbers or binary workbook", "ods numbers xlsb", None, "save it as .xlsx"),
    ("a tar, 7z or RAR archive", "tar tgz 7z rar", rb"7z\xbc\xaf|Rar!\x1a", _UNPACK),
    ("packed with bzip2, xz or zstd", "bz2 xz zst", rb"BZh\d1AY|\xfd7zXZ|\(\xb5/\xfd", _UNPACK),
    ("gzip, not text", "", rb"\x1f\x8b", "send Content-Encoding: gzip, or upload it as .gz"),
    ("a zip file or an .xlsx workbook, not text", "", rb"PK\x03\x04", _OWN_TYPE),
    ("Parquet, not text", "", rb"PAR1\x15", _OWN_TYPE),
    ("Arrow, not text", "", rb"ARROW1\0|\xff{4}", _OWN_TYPE),
)


def refuse_by_ending(ending: str) -> None:
    for what, endings, _, remedy in _FORMATS:
        if ending in endings.split():
            raise _refusal(what, remedy)


def refuse_by_content(start: bytes) -> None:
    for what, _, signature, remedy in _FORMATS:
        if signature and re.match(signature, start):
            raise _refusal(what, remedy)


def _refusal(what: str, remedy: str) -> DataError:
    return DataError("unreadable_file", f"the data cannot be read: it is {what}; {remedy}")
