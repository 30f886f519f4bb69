"""Which of a trained model's networks a recipe's networks start from."""

from rsa_spark.errors import UserError
from rsa_spark.learners.network import Network
from rsa_spark.model.model import Model
from rsa_spark.model.recipe import Recipe, Stage


def check_can_start_from(model: Model, recipe: Recipe) -> None:
    """Raise a UserError unless the recipe has a network, and the model has the like of each."""
    networks = [stage for stage in recipe.stages if isinstance(stage.learner, Network)]
    if not networks:
        raise UserError("--start-from needs a recipe with a network, such as --recipe standard.")
    for stage in networks:
        if not starting_fits(model, stage):
            raise UserError(
                f"The model {model.name} has no network with the name, features and layers of "
                f"the recipe's stage {stage.name}. Use the recipe that it was trained with."
            )


def starting_fits(model: Model, stage: Stage) -> list[bytes]:
    """Return the weights of the model's networks that can start this stage's, if it has any."""
    layers = _shared_layers(stage)
    alike = (fitted for fitted in model.stages if layers and _shared_layers(fitted.stage) == layers)
    return [fit.data for fitted in alike for fit in fitted.fits]


def _shared_layers(stage: Stage) -> tuple[object, ...] | None:
    """Return all that two networks must share. Their outputs may differ."""
    if not isinstance(network := stage.learner, Network):
        return None
    shapes = network.layer_shapes(len(stage.column_names), targets=())
    return stage.name, [block.key for block in stage.features], network.dilations, shapes
