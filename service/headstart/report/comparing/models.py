"""Picks the two models, and gathers the fair evidence on them. It never runs a model."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches

from msgspec.structs import replace

from headstart.analysis.versions import CHALLENGER, of_backend
from headstart.core.backend import route_of
from headstart.core.projects import selection_of, settings_of
from headstart.core.service import Service
from headstart.errors import InputError
from headstart.evalset.clean_score import VersionScore
from headstart.evalset.status import clean_score
from headstart.gateway.challenger_status import comparison_of, name_is_own_since, promoted_route
from headstart.labelstudio import reads
from headstart.labelstudio.client import LabelStudioError
from headstart.report.comparing import words
from headstart.report.comparing.at_cutoffs import ProjectGrader
from headstart.report.comparing.findings import Evidence, ModelComparison, Which
from headstart.report.comparing.from_eval_set import AS_CANDIDATE, eval_evidence, scores_by_name
from headstart.report.comparing.from_scratch import FromScratch
from headstart.report.comparing.from_split import split_evidence
from headstart.report.corrections.contents import PictureSource
from headstart.report.staleness import sync_notices
from headstart.scoring.arrays import run_starts

MOST_VERSIONS = 200

Pair = tuple[str, str]


def compare_models(
    service: Service,
    project_id: int,
    named: Sequence[str] = (),
    picture: PictureSource | None = None,
    eval_images_url: str = "",
) -> ModelComparison:
    """Compares two named versions, or the likeliest two. With `picture` it draws examples.
    `eval_images_url` is the address under which the eval set's images are served."""
    if len(named) not in (0, 2):
        raise InputError("Name two model versions, or none.")
    project = service.project(project_id)
    settings = replace(settings_of(project), confidence_threshold=0.0)
    grader = ProjectGrader(service, project, selection_of(service, project, settings), picture)
    known = _Sources(grader, eval_images_url)

    pairs = [known.resolved(*named)] if named else known.likely_pairs()
    pair, evidence = None, list[Evidence]()
    for one in pairs:
        evidence = known.evidence(*one)
        pair = one if evidence or not pair else pair
        if evidence or (known.challenging and one == known.arms):
            break

    winners = {one.better for one in evidence if one.better}
    better = pair["ab".index(winners.pop())] if pair and len(winners) == 1 else None
    return ModelComparison(
        a=pair[0] if pair else None,
        b=pair[1] if pair else None,
        better=better,
        words=words.describe(pair, evidence, better, known.situation(pair)),
        evidence=evidence,
        notices=[*sync_notices(service, project), *known.from_scratch.notices],
        versions=list(dict.fromkeys([*(pair or ()), *known.versions()]))[:MOST_VERSIONS],
    )


class _Sources:
    """The versions that each source of evidence knows."""

    def __init__(self, grader: ProjectGrader, eval_images_url: str) -> None:
        service, selection, self._id = grader.service, grader.selection, grader.project.project_id
        self._grader, self._eval_images_url = grader, eval_images_url
        self.from_scratch = FromScratch(grader)
        self._eval = clean_score(service, self._id, selection, most=None)
        self._scores = scores_by_name(self._eval)
        opened = selection.scored.images["version"][selection.whole.rows]
        newest_first = dict.fromkeys(opened[run_starts(opened)][::-1].tolist())
        self._opened = [selection.scored.names[key] for key in newest_first]
        self._split = split = comparison_of(service, self._id, selection)
        self.challenging = bool(split and split.share is not None)
        self.arms: Pair | None = None
        self._promoted_as = None  # the challenger's name, now that it is the champion
        if split:
            champion, challenger = split.champion.version, split.challenger.version
            self.arms = champion or "champion", CHALLENGER + (challenger or "unnamed")
            if challenger and (route := promoted_route(service, self._id)):
                self._promoted_as = of_backend(route.backend_number, challenger)

    def versions(self) -> list[str]:
        named = [*(self.arms or ()), *reversed(self._scores), *self.from_scratch.versions]
        return list(filter(None, dict.fromkeys([*named, *self._opened])))

    def likely_pairs(self) -> Iterator[Pair]:
        """Lists what a user may mean, the likeliest first. The newer model is the second."""
        if self.arms and self.challenging:
            yield self.arms
        live = [name for name, one in self._scores.items() if one.live]
        now = [name for name in live if self._eval and self._scores[name].id == self._eval.live_id]
        newest = max(self._scores, key=lambda name: self._scores[name].id, default=None)
        promoted = self.arms and self._promoted_as and self._score_of(*self.arms[::-1])
        if newest and now and newest not in live and self._scores[newest] is not promoted:
            yield now[0], newest
        if self.arms:
            yield self.arms
        predicted = [name for name, _ in self.from_scratch.versions.most_common(2)]
        for names in (
            live[::-1],
            [*self._scores][::-1],
            [name for name in self.from_scratch.versions if name in predicted],
            self._opened,
        ):
            if len(names) > 1:
                yield names[1], names[0]
        if len(names := list(dict.fromkeys([*self._in_label_studio(), *self.versions()]))) > 1:
            yield names[1], names[0]

    def resolved(self, *named: str) -> Pair:
        """Checks the names. The arms also go by "champion", "challenger" and their own names."""
        known, aliases = self.versions(), {}
        if self.arms:
            champion, challenger = self.arms
            aliases = {"champion": champion, "challenger": challenger}
            for own in self._own_names(challenger, champion):
                aliases[own] = challenger
            if not {aliases.get(name, name) for name in named} <= {*self.arms}:
                aliases = {name: arm for name, arm in aliases.items() if name not in known}
        a, b = (aliases.get(name, name) for name in named)
        if a == b:
            raise InputError(f"“{a}” would be compared with itself.")
        for name in {a, b}.difference(known):
            if name not in (every := list(dict.fromkeys([*known, *self._in_label_studio()]))):
                close = get_close_matches(name, every, 5) or every[:5]
                there = f" It has {', '.join(f'“{one}”' for one in close)}." if close else ""
                raise InputError(
                    f"Project {self._id} has no model version “{name}”.{there} For a new one, "
                    "import its predictions, or score it with `headstart eval score`."
                )
        return a, b

    def evidence(self, a: str, b: str) -> list[Evidence]:
        found = []
        if self._split and self.arms and {a, b} == {*self.arms}:
            side: Which = "b" if b == self.arms[1] else "a"
            found.append(split_evidence(self._grader, self._split, challenger_is=side))
        old, new = self._score_of(a, b), self._score_of(b, a)
        if self._eval and old and new:
            found.append(eval_evidence(self._grader, self._eval, old, new, self._eval_images_url))
        found.append(self.from_scratch.evidence(self._predicted_as(a, b), self._predicted_as(b, a)))
        return list(filter(None, found))

    def situation(self, pair: Pair | None) -> words.Situation:
        both = [pair, pair[::-1]] if pair else []
        # Nothing can be imported or scored for an arm that has no version yet.
        unnamed = self._split and not self._split.challenger.version and self.arms in both
        named = [] if unnamed else both
        predicted, ids = self.from_scratch.versions, self.from_scratch.ids
        return words.Situation(
            project=self._id,
            challenger=self.arms[1]
            if self.arms and self.challenging and self.arms in both
            else None,
            promoted=self.arms[1] if self.arms and self._promoted_as else None,
            has_gateway=route_of(self._grader.service, self._id) is not None,
            frozen_set=bool(self._eval and self._eval.set.state == "frozen"),
            unscored=[a for a, b in named if not self._score_of(a, b)],
            from_scratch=ids,
            unpredicted=[a for a, b in named if predicted[self._predicted_as(a, b)] < len(ids)],
            min_gain=self._grader.settings.min_gain,
        )

    def _own_names(self, name: str, other: str) -> list[str]:
        """Lists what else a challenger is called, but for a name that a champion has had."""
        own, found = name.removeprefix(CHALLENGER), []
        if self._promoted_as and self.arms and name == self.arms[1]:
            found.append(self._promoted_as)
        if own not in self._opened:
            found.append(own)
        return [one for one in found if one not in (name, other)]

    def _score_of(self, name: str, other: str) -> VersionScore | None:
        """Finds a version's eval score. Until its promotion, a challenger's is a candidate's."""
        if name in self._scores or not name.startswith(CHALLENGER):
            return self._scores.get(name)
        own = name.removeprefix(CHALLENGER)
        for one in (own + AS_CANDIDATE, own, *self._own_names(name, other)):
            score = self._scores.get(one)
            if score and one != other and self._may_be_challengers(name, one, score):
                return score
        return None

    def _may_be_challengers(self, challenger: str, scored_as: str, score: VersionScore) -> bool:
        """Rules out the scores of an old champion, and of an earlier challenger of its name."""
        if score.live:
            return scored_as == self._promoted_as
        grader = self._grader
        since = name_is_own_since(grader.service, self._id, grader.selection, challenger)
        return score.scored_at.timestamp() > since

    def _predicted_as(self, name: str, other: str) -> str:
        """Finds the name of a version's predictions on the tasks with no prelabels."""
        names = name, *self._own_names(name, other)
        return next((one for one in names if one in self.from_scratch.versions), name)

    def _in_label_studio(self) -> list[str]:
        """Lists the versions that have any prediction, the one with the newest first."""
        with suppress(LabelStudioError):
            found = reads.model_versions(self._grader.service.label_studio, self._id).static
            return [one.model_version for one in found if one.model_version]
        return []
