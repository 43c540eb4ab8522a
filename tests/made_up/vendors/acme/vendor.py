from offloadarch.core.vendor import Vendor


class Acme(Vendor):
    title = "Acme"
    prefixes = ("zap",)
    runtime_title = "Coyote"
    release_key = "coyote"

    def macro(self, processor):
        return f"__{processor}__"


PART = Acme()
