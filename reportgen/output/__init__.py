"""The output folder: which of its files are ours, and changing them all or not at all."""

from reportgen.output.folder import Files, Folder, spec_files
from reportgen.output.names import file_name, is_same
from reportgen.output.swap import require_writable

__all__ = ["Files", "Folder", "file_name", "is_same", "require_writable", "spec_files"]
