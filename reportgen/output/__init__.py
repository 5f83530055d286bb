"""The output folder: which of its files are ours, and changing them all or not at all."""

from reportgen.output.folder import Files, Folder, is_same, spec_files
from reportgen.output.names import file_name
from reportgen.output.swap import require_writable, write_files

__all__ = ["Files", "Folder", "file_name", "is_same", "require_writable", "spec_files", "write_files"]
