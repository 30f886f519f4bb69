"""Which proteins each stage of a recipe learns from, and which are kept for calibration."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from rsa_spark.errors import FitError
from rsa_spark.model.recipe import Recipe, Stage
from rsa_spark.protein import Key
from rsa_spark.training.folds import Group, hold_out, named_validation, split, unrelated_to
from rsa_spark.training.training_set import TrainingProtein

_CALIBRATION_SHARE = 0.4  # of the validation proteins, when stages are fitted on the rest


@dataclass(frozen=True)
class Splits:
    """Three sets of proteins that have no family and no sequence in common."""

    training: list[Group]  # in folds
    validation: list[Group]  # in folds, for stages with fit_on = "validation", if there are any
    calibration: Group

    @classmethod
    def of(
        cls, proteins: Sequence[TrainingProtein], recipe: Recipe, seen: Collection[Key] = ()
    ) -> "Splits":
        """Split the proteins, in a way that depends only on them and on the recipe's seed.

        Those that the starting model has `seen` are held out only if the user names them.
        """
        fits_on_validation = recipe.stages[-1].fit_on == "validation"
        if any(protein.in_validation for protein in proteins):
            training, held = named_validation(proteins)
        else:
            min_groups = recipe.folds + 1 if fits_on_validation else 1
            new, familiar = unrelated_to(seen, proteins)
            training, held = hold_out(new, recipe.held_out, recipe.seed, min_groups)
            training += familiar
        training_folds = split(training, recipe.folds, recipe.seed + 2)
        if not fits_on_validation:
            return cls(training_folds, [], held)
        validation, calibration = hold_out(held, _CALIBRATION_SHARE, recipe.seed + 3)
        return cls(training_folds, split(validation, recipe.folds, recipe.seed + 4), calibration)

    def folds_for(self, stage: Stage) -> list[Group]:
        """Return the folds that the stage is fitted on."""
        return self.validation if stage.fit_on == "validation" else self.training

    def unseen_by(self, stage: Stage) -> Group:
        """Return the proteins that later steps use and that no fit of this stage sees."""
        later = [] if stage.fit_on == "validation" else joined(self.validation)
        return [*later, *self.calibration]

    def unlearnable_outputs(self, recipe: Recipe) -> list[str]:
        """Return the outputs besides RSA whose labels some fit would have to do without."""
        missing = []
        for stage in recipe.stages:
            folds = [usable_by(stage, fold) for fold in self.folds_for(stage)]
            for output in stage.outputs:
                folds_with_labels = sum(
                    any(output in p.informative for p in fold) for fold in folds
                )
                if folds_with_labels < min(2, len(folds)) and output not in ("rsa", "rsa_error"):
                    missing.append(output)
        return list(dict.fromkeys(map(str, missing)))


def joined(folds: Sequence[Group]) -> Group:
    """Return the proteins of all these folds."""
    return [protein for fold in folds for protein in fold]


def usable_by(stage: Stage, proteins: Group) -> Group:
    """Return the proteins whose context the stage accepts."""
    return [protein for protein in proteins if stage.chains == "all" or not protein.in_complex]


def labelled_for(stage: Stage, recipe: Recipe, proteins: Group) -> Group:
    """Return the proteins that the stage can learn from. Raises FitError if there are none."""
    usable = usable_by(stage, proteins)
    if not usable:
        raise FitError(
            f"The stage {stage.name} learns from isolated chains only, and a fold has none. "
            'Give more of them, or set chains = "all" in a copy of the recipe.'
        )
    labelled = [
        protein
        for protein in usable
        if any(protein.labelled[name] for name in stage.outputs)
        or (recipe.impute_disorder and not protein.imputable.isdisjoint(stage.outputs))
    ]
    if not labelled:
        raise FitError(
            f"A fold has no labels for the stage {stage.name}. Give more proteins with areas."
        )
    return labelled
