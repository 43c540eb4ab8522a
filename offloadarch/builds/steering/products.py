"""Products that a tool builds differently from the others of their processor, as Kokkos does the MI300A.

A target ID can't say which product is meant, so the product's name has to travel with the list.
"""

from offloadarch.core.catalog import products
from offloadarch.core.catalog.tools import Dialect, Tool, tools
from offloadarch.core.steering import refusal
from offloadarch.selection.resolution import Resolution


def suffix(tool: Tool, dialect: Dialect, resolution: Resolution, processor: str) -> str:
    """Return the suffix for the product that the tool sets apart, if that product was named or detected."""
    if processor not in dialect.apart:
        return ""
    product, its_suffix = dialect.apart[processor]
    meant = _meant(resolution, processor)
    if product not in meant:
        return ""
    if len(meant) > 1:
        raise refusal(tool, f"builds for the {product} apart from the other {processor} GPUs", "Make a build for each.")
    return its_suffix


def as_selection(resolution: Resolution) -> str:
    """Return a selection that resolves to the same targets, and still names any product that a tool sets apart."""
    set_apart = {
        product
        for tool in tools().values()
        for dialect in tool.dialects.values()
        for product, _ in dialect.apart.values()
    }
    words = []
    for target in resolution.targets:
        meant = _meant(resolution, target.processor)
        features = str(target).removeprefix(target.processor)
        words += [product.lower() + features for product in meant] if set_apart.intersection(meant) else [str(target)]
    return ",".join(words)


def _meant(resolution: Resolution, processor: str) -> list[str]:
    """Return the model names, such as MI300A, of this processor's products that were named or detected."""
    names = [name for owner, name in resolution.products if owner == processor]
    titles = [products.named(name).get(processor) for name in names]
    return sorted({_model_name(title) for title in titles if title})


def _model_name(title: str) -> str:
    """Return a product's title without the brand that it begins with."""
    return title.split(" ", 1)[-1]
