"""Which tracks a model needs, and which programs they must come from."""

from collections.abc import Mapping
from dataclasses import dataclass

from rsa_spark.model.recipe import Recipe
from rsa_spark.protein import DISORDER, PREDICTION, PROFILE, STRUCTURE, Protein

# Profiles of every source are put on one scale as they are read. These tracks cannot be.
SOURCE_BOUND = (STRUCTURE, DISORDER)
_FILES = {
    PROFILE: "profile (.pssm, .hhm or .a3m; PSI-BLAST writes none when it has no hit)",
    STRUCTURE: "secondary structure (.ss2)",
    DISORDER: "disorder scores (.diso)",
    PREDICTION: "prediction from a trained model (--base)",
}


@dataclass(frozen=True)
class RequiredInputs:
    """Checks a protein's tracks against those that a model was trained on."""

    recipe: Recipe
    sources: Mapping[str, str]  # of each source-bound track that the model was trained on

    def ignored(self, protein: Protein) -> list[str]:
        """Return the tracks to ignore, as they come from another program than in training."""
        return [
            name
            for name in SOURCE_BOUND
            if name in protein.tracks
            and name in self.recipe.tracks
            and protein.tracks[name].source != self.sources.get(name)
        ]

    def notes(self, protein: Protein) -> list[str]:
        """Return a message for each of the protein's tracks that is ignored."""
        return [
            f"{name} from {protein.tracks[name].source} is ignored, as the model is trained on "
            f"{self.sources.get(name, 'none')}"
            for name in self.ignored(protein)
        ]

    def usable(self, protein: Protein) -> Protein:
        """Return the protein without its ignored tracks."""
        return protein.without(self.ignored(protein))

    def rejection_reason(self, protein: Protein) -> str | None:
        """Return why the model cannot score this protein, or None if it can."""
        for name in self.recipe.required_tracks:
            if name not in protein.tracks:
                return f"it has no {_FILES[name]}, which the model needs"
            if name in self.ignored(protein):
                found, wanted = protein.tracks[name].source, self.sources.get(name)
                return f"its {_FILES[name]} is from {found}, and the model needs {wanted}'s"
        return None
