"""Tables of spectra: delimited text, and the sheets of a workbook."""
