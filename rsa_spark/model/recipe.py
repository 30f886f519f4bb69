"""A recipe: stages of feature blocks and a learner, and a way to estimate the error."""

import tomllib
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from rsa_spark.defaults import DEFAULT_SCALE
from rsa_spark.encoder.spec import EncoderSpec
from rsa_spark.errors import UserError, unknown_name
from rsa_spark.features import AnyBlock, Block, Esm, StageOutput
from rsa_spark.formats.text import read_text
from rsa_spark.learners import AnyLearner
from rsa_spark.learners.network import Network
from rsa_spark.learners.selection import Selection
from rsa_spark.learners.trees import Trees
from rsa_spark.protein import TEMPLATES
from rsa_spark.scales import Scale
from rsa_spark.settings import Settings
from rsa_spark.storage import locate
from rsa_spark.targets import TARGETS, Target, TargetName

ERROR_STAGE = "error"
_SHIPPED = files("rsa_spark") / "assets" / "recipes"


class Stage(Settings):
    """Feature blocks, and a learner that turns them into named outputs."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_]{0,39}$")
    features: tuple[AnyBlock, ...] = Field(min_length=1)
    selection: Selection = Selection()
    learner: AnyLearner
    chains: Literal["all", "isolated"] = "all"  # to fit on
    outputs: tuple[TargetName, ...] = Field(("rsa",), min_length=1)
    # "validation" is proteins that the earlier stages never saw, so those need no folds.
    fit_on: Literal["training", "validation"] = "training"
    corrects: str | None = None  # an earlier stage, whose RSA this one learns to add to

    @property
    def targets(self) -> list[Target]:
        """The target of each of the stage's outputs."""
        return [TARGETS[name] for name in self.outputs]

    @property
    def reads(self) -> set[tuple[str, str]]:
        """The stage and the name of each earlier output that it needs."""
        read = {(b.of, str(b.output)) for b in self.features if isinstance(b, StageOutput)}
        return read | ({(self.corrects, "rsa")} if self.corrects else set())

    @property
    def column_names(self) -> list[str]:
        """The names of all its feature columns, in order, before any selection."""
        return [name for block in self.features for name in block.column_names]

    @model_validator(mode="after")
    def _no_column_twice(self) -> Self:
        if twice := [name for name, count in Counter(self.column_names).items() if count > 1]:
            raise ValueError(f"two of its blocks give the column {twice[0]}")
        return self

    @model_validator(mode="after")
    def _learner_suits_outputs(self) -> Self:
        if len(set(self.outputs)) < len(self.outputs):
            raise ValueError("list each output once")
        if isinstance(self.learner, Network):
            if self.corrects or self.selection.kind != "all":
                raise ValueError("a network takes neither corrects nor selection")
            if "rsa_error" in self.outputs and "rsa" not in self.outputs:
                raise ValueError("the output rsa_error needs rsa beside it")
        elif self.outputs not in [("rsa",), ("disorder",)] and self.name != ERROR_STAGE:
            raise ValueError("only a network has outputs other than rsa alone or disorder alone")
        is_logistic = isinstance(self.learner, Trees) and self.learner.loss == "logistic"
        if self.corrects and (is_logistic or self.outputs != ("rsa",)):
            raise ValueError("a stage that corrects another gives rsa, and not by a logistic loss")
        return self


def protein_blocks(stages: Iterable[Stage]) -> list[Block]:
    """Return the stages' distinct blocks, except those that read another stage's output."""
    every = (block for stage in stages for block in stage.features)
    return list({b.key: b for b in every if not isinstance(b, StageOutput)}.values())


class LearnedError(Settings):
    """Trees that predict the size of the last stage's out-of-fold error."""

    kind: Literal["learned"] = "learned"
    # By default the last stage's features. Its output is added to whichever they are.
    features: tuple[AnyBlock, ...] | None = None
    learner: Trees = Trees(kind="trees", trees=80, depth=5, learning_rate=0.1, loss="squared")


class Agreement(Settings):
    """Chen's confidence: 1 minus the distance between the last stage and another."""

    kind: Literal["agreement"]
    second_opinion: str


class Recipe(Settings):
    """How to train a model. Its last stage gives the RSA."""

    description: str = ""
    scale: str = DEFAULT_SCALE
    seed: int = Field(0, ge=0, lt=2**30)
    # Later stages learn from out-of-fold outputs. With 1, as in Chen's paper, from in-sample ones.
    folds: int = Field(3, ge=1, le=20)
    held_out: float = Field(0.1, gt=0, le=0.5)  # of the isolated chains, for validation
    optional: tuple[Literal["profile", "secondary_structure", "disorder"], ...] = ()
    blurred: float = Field(0, ge=0, le=1)  # the share of training profiles that get noise
    impute_disorder: bool = False  # see training.augmentation.with_imputed_labels
    stages: tuple[Stage, ...] = Field(min_length=1)
    uncertainty: Annotated[LearnedError | Agreement, Field(discriminator="kind")] = LearnedError()
    grid: dict[str, list[Any] | str] = Field(default_factory=dict)  # what `tune` tries

    @cached_property
    def error_stage(self) -> Stage | None:
        """The extra stage that predicts the last stage's error, or None with `Agreement`."""
        if isinstance(self.uncertainty, Agreement):
            return None
        last, wanted = self.stages[-1], self.uncertainty
        output = [
            StageOutput(block="stage", of=last.name, window=5),
            StageOutput(block="stage", of=last.name, surroundings=True),
        ]
        features = last.features if wanted.features is None else wanted.features
        return Stage(
            name=ERROR_STAGE,
            features=(*output, *features),
            learner=wanted.learner,
            outputs=("rsa_error",),
            fit_on=last.fit_on,
        )

    @cached_property
    def final_stages(self) -> dict[str, str]:
        """For each target, the name of the last stage that predicts it."""
        return {output: stage.name for stage in self.all_stages for output in stage.outputs}

    @property
    def has_network(self) -> bool:
        """Whether any stage is a network, which needs PyTorch to train."""
        return any(isinstance(stage.learner, Network) for stage in self.stages)

    def without_outputs(self, dropped: Collection[str]) -> "Recipe":
        """Return the recipe with no stage or block that gives or reads these outputs."""

        def kept(blocks: list[dict[str, Any]]) -> list[dict[str, Any]]:
            return [block for block in blocks if block.get("output") not in dropped]

        settings = self.model_dump()
        for stage in settings["stages"]:
            stage["outputs"] = [name for name in stage["outputs"] if name not in dropped]
            stage["features"] = kept(stage["features"])
        settings["stages"] = [stage for stage in settings["stages"] if stage["outputs"]]
        if settings["uncertainty"].get("features"):
            settings["uncertainty"]["features"] = kept(settings["uncertainty"]["features"])
        return parse_recipe(settings, f"without {' and '.join(sorted(dropped))}")

    @property
    def all_stages(self) -> list[Stage]:
        """The stages in order, followed by the error stage if there is one."""
        return [*self.stages, *([self.error_stage] if self.error_stage else [])]

    @cached_property
    def blocks(self) -> list[Block]:
        """The distinct blocks of all stages, except those that read another stage's output."""
        return protein_blocks(self.all_stages)

    @cached_property
    def esm_blocks(self) -> list[Esm]:
        """The blocks that run a language model."""
        return [block for block in self.blocks if isinstance(block, Esm)]

    @property
    def encoders(self) -> list[EncoderSpec]:
        """The ESM-2 encoders that its blocks need."""
        return [block.spec for block in self.esm_blocks]

    @cached_property
    def tracks(self) -> list[str]:
        """The names of the input tracks that its blocks read."""
        return list(dict.fromkeys(block.track for block in self.blocks if block.track))

    @cached_property
    def required_tracks(self) -> list[str]:
        """The names of the tracks that a protein must have. Any may lack a template."""
        return [name for name in self.tracks if name not in (*self.optional, TEMPLATES)]

    def identity(self, scale: Scale) -> dict[str, Any]:
        """Return the settings that decide a training run's result, to compare when resuming."""
        settings = self.model_dump(mode="json", exclude={"grid", "scale"})
        return {"recipe": settings, "scale": scale.name, "maxima": scale.maxima}

    @model_validator(mode="after")
    def _stages_connect(self) -> Self:
        if "rsa" not in self.stages[-1].outputs:
            raise ValueError("the last stage must give rsa")
        earlier: dict[str, Stage] = {}
        for stage in self.all_stages:
            if stage.name in earlier:
                raise ValueError(f"the stage name {stage.name!r} is taken")
            for name, output in sorted(stage.reads):
                if name not in earlier:
                    raise ValueError(f"{stage.name} reads {name!r}, which is no earlier stage")
                if output not in earlier[name].outputs:
                    raise ValueError(f"{stage.name} reads {output}, which {name} does not give")
            if stage.fit_on == "training" and any(s.fit_on != "training" for s in earlier.values()):
                raise ValueError(f'{stage.name} must have fit_on = "validation", as one before has')
            earlier[stage.name] = stage
        if any(stage.name == ERROR_STAGE and stage.outputs != ("rsa",) for stage in self.stages):
            raise ValueError(f"the stage name {ERROR_STAGE!r} is taken")
        wanted = self.uncertainty
        opinions = [stage.name for stage in self.stages[:-1] if "rsa" in stage.outputs]
        if isinstance(wanted, Agreement) and wanted.second_opinion not in opinions:
            raise ValueError(f"the second opinion {wanted.second_opinion!r} is no earlier stage")
        return self


def recipe_names() -> list[str]:
    """Return the names of the shipped recipes."""
    return sorted(file.name.removesuffix(".toml") for file in _SHIPPED.iterdir())


def load_recipe(name: str) -> Recipe:
    """Load a shipped recipe by its name, or a TOML file by its path."""
    if name in recipe_names():
        text = (_SHIPPED / f"{name}.toml").read_text(encoding="utf-8")
    elif file := locate(name).stat():
        text = read_text(file)
    else:
        raise unknown_name("recipe or file", name, recipe_names())
    try:
        return parse_recipe(tomllib.loads(text), name)
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"The recipe {name} is not valid TOML: {error}") from None


def parse_recipe(settings: dict[str, Any], name: str) -> Recipe:
    """Return the validated recipe, or raise a UserError that lists every mistake in it."""
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        faults = [
            f"\n  {'.'.join(map(str, fault['loc'])) or 'stages'}: {fault['msg']}"
            for fault in error.errors()
            # When all of a list's items are at fault, pydantic also calls the list too short.
            if fault["type"] != "too_short" or not fault["input"]
        ]
        raise UserError(f"The recipe {name} cannot be used:{''.join(faults)}") from None
