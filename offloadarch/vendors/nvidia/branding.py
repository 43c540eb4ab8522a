"""The names of NVIDIA's products."""

from offloadarch.core.catalog.products import Branding


class NvidiaBranding(Branding):
    optional_words = ("geforce", "tesla", "quadro", "jetson", "rtx", "gtx", "pro")
    first_words = ("tesla", "quadro", "geforce", "titan", "grid")
    respellings = (
        # A virtual GPU is named for its card and its share of it, as in GRID A100D-40C and L40S-48Q.
        (r"^(?:grid[-_ ])?(.*?[0-9]s?)(?:d?x?|xm|l)(?:-[0-9])?[-_][0-9]{1,3}[abcq]$", r"\1"),
        # People and old drivers add a brand that the name lacks: Tesla A100.
        (r"^\s*(nvidia[-_\s]+)?tesla[-_\s]+(?=[ahl][0-9])", ""),
    )

    def is_enough(self, short: str, longer: str) -> bool:
        # "780M" by itself means the Radeon. Later cards share the other names: an "RTX 6000" need not be the Quadro.
        return not short.removesuffix("m").isdecimal() and not longer.startswith(("quadrortx", "gtxtitan"))


PART = NvidiaBranding()
