"""A folder that a NIRscan's own GUI saves into."""

from specsort.acquisition.folder import FolderInstrument
from specsort_drivers.exports.nirscan_gui import NirscanGui


class NirscanFolder(FolderInstrument):
    software = NirscanGui()
