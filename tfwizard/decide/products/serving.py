"""TensorFlow Serving's model server, as a binary or in an image. `tfwizard serve` proves it, with a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tfwizard.decide.actions import Collect, Steps
from tfwizard.decide.expected import Expected
from tfwizard.decide.products.product import Product

if TYPE_CHECKING:
    from tfwizard.decide.build import Build


@dataclass(frozen=True, kw_only=True)
class Server(Product):
    def steps(self, build: "Build", output: str, expected: Expected) -> Steps:
        serving = build.answers.serving
        about = {"gpu": build.platform == "cuda", "xla_gpu_jit": bool(serving.xla_gpu_jit), "engine": ""}
        if self is IMAGE:
            folder = ""
            pattern = serving.image or ""
            about["engine"] = serving.container
        else:
            folder = str(build.tree.path / build.tree.result_dir)
            pattern = "tensorflow_model_server"
        return {"package": [Collect(product=self.name, folder=folder, pattern=pattern, output=output, about=about)]}


SERVER = Server(name="server", summary="A binary, built with this machine's tools")
IMAGE = Server(name="image", summary="A runtime image")
