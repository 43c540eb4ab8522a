from offloadarch.core.compiler import Banner, Compiler, FlagList, Refusal
from offloadarch.core.target_id import of_vendor, read_targets


class SparkFlags(FlagList):
    """The flags are definitions, so that any real compiler takes them."""

    name = "spark_flags"
    model = "spark"
    cmake_id = "Acme"

    def flags(self, targets):
        return [f"-DSPARK_{target}" for target in of_vendor(targets, "acme")]

    def targets_after(self, arguments, given=()):
        return {*given, *read_targets(word[8:] for word in arguments if word.startswith("-DSPARK_"))}

    def refusals(self, invocation, targets):
        return {target: Refusal("is too new for acmecc") for target in targets if target.processor == "zap20"}


class AcmeCc(Compiler):
    flag_lists = (SparkFlags(),)

    def banner(self, line):
        return Banner("acmecc 1", (1,)) if line.startswith("Acme's compiler") else None


PART = AcmeCc()
