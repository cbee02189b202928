"""Units and quantities as headings name them, in the languages that labs export in."""

import re
import unicodedata

from specsort_models.units import XUnit, YUnit

# The first match wins, so a stated unit comes before the quantity's usual one.
_X_UNITS = {
    XUnit.RAMAN_SHIFT: r"raman ?shift",
    XUnit.NANOMETRE: r"(?<![a-z])nm\b|nanomet",
    XUnit.MICROMETRE: r"(?<![a-z])[uμ]m\b|micromet|micron",
    XUnit.WAVENUMBER: r"cm ?\^?[(-]+1|1 ?/ ?cm|wave ?number|wellenzahl|(nombre|n.mero)s? de?.ond|波数",
}
_AXIS = (
    r"^x$|^x ?(axis|values?)$|^wvl?\b|wave ?length|wellenl|longueurs? d.onde|longitud de onda|lambda|λ|波长"
)
UNIT_KEY = re.compile(r"(xy|x|y) ?(label|units?)\b")
_Y_UNITS = {
    YUnit.LOG_INVERSE_REFLECTANCE: r"log ?(10)? ?\(? ?1 ?/ ?r",
    YUnit.KUBELKA_MUNK: r"kubelka",
    YUnit.ABSORBANCE: r"absorban|(^|=)abs\.?$|\(abs\)|extinktion|吸光度",
    YUnit.PERCENT_TRANSMITTANCE: r"(%|percent) ?t(\b|ransm)|(\bt|transm[a-z]+|透过率|透射率) ?[(\[/]? ?%",
    YUnit.PERCENT_REFLECTANCE: r"(%|percent) ?r(\b|efle)|(\br|refle[a-z]+\.?|tgt\./ref\.|反射率) ?[(\[/]? ?%",
    YUnit.TRANSMITTANCE: r"transmit+an|transmission|透过率|透射率",
    YUnit.REFLECTANCE: r"refle[ck]tan|^reflect\.|反射率",
    YUnit.SINGLE_BEAM: r"single ?beam",
}


def fold(text: str) -> str:
    """Text without the differences that people do not mean: case, spacing, underscores, a closing colon."""
    text = unicodedata.normalize("NFKC", text[:200]).replace("\u2212", "-").replace("_", " ")
    return " ".join(text.casefold().split()).strip(" :#'")


def x_unit_in(text: str) -> XUnit | None:
    text = fold(text)
    return next((unit for unit, pattern in _X_UNITS.items() if re.search(pattern, text)), None)


def y_unit_in(text: str) -> YUnit | None:
    text = fold(text)
    return next((unit for unit, pattern in _Y_UNITS.items() if re.search(pattern, text)), None)


def names_axis(text: str) -> bool:
    """True of "Wavelength" and "nm", but not of the one place "900 nm"."""
    text = fold(text)
    return bool(x_unit_in(text) or re.search(_AXIS, text)) and len(re.findall(r"\d[\d.,]+", text)) != 1
