"""What a build delivers. A product owns its targets, its packaging and its proof."""

from tfwizard.answers.model import Answers
from tfwizard.checkout.features import Checkout
from tfwizard.decide.products import libraries, serving, wheels
from tfwizard.decide.products.product import Product

__all__ = ["Product", "offered", "product_of"]

#: The products of each project. The first is the default.
_PRODUCTS: dict[str, tuple[Product, ...]] = {
    "tensorflow": (wheels.TENSORFLOW, *libraries.TENSORFLOW),
    "serving": (serving.SERVER, serving.IMAGE),
    "sample": (wheels.SAMPLE, libraries.SAMPLE),
}


def offered(tree: Checkout) -> list[Product]:
    """The products that this checkout has targets for."""
    return [product for product in _PRODUCTS[tree.project] if not tree.present or product.targets(tree)]


def product_of(answers: Answers, tree: Checkout) -> Product:
    name = "image" if answers.serving.builds_image else answers.package.product
    products = _PRODUCTS[tree.project]
    return next((product for product in products if product.name == name), products[0])
