"""Residuals of every name on the same few profiles, so that names can be compared directly."""

import numpy as np
import pandas as pd

from undertow.runner.context import StageContext, joined
from undertow.runner.jobs import CaptureJob, chunks
from undertow.runner.measurement import StageMeasurement
from undertow.runner.speeds import Speeds
from undertow.scenario.design import STAND_INS, messages, name_table
from undertow.scenario.presets import scaled_layers
from undertow.scenario.profiles import draw_profiles
from undertow.seeds import stream

_HISTOGRAM_LAYERS = (24, 46)
_BINS = 80
_TAIL = 0.005  # a few huge values would otherwise squeeze the rest into one bin


class Measurement(StageMeasurement):
    def run(self, context: StageContext) -> None:
        scenario, preset = context.scenario, context.preset
        names = context.run.table("names")
        # Drawn apart from the main design, whose prompts these vectors will steer.
        rng = stream(context.seed, "panel")
        profiles = draw_profiles(scenario, preset.panel_profiles, rng, context.applicants)
        count = len(profiles)
        panel = names.merge(pd.DataFrame({"profile": range(count)}), how="cross")
        layers = scaled_layers(_HISTOGRAM_LAYERS, context.blocks)
        jobs, prompts = [], messages(scenario, profiles, panel)
        for texts in chunks(prompts, max(1, context.job_size(prompts) // count) * count):
            mean_by_name = np.eye(len(texts) // count).repeat(count, axis=1) / count
            jobs.append(CaptureJob(texts, mean_by_name, whole_layers=layers))
        results = list(context.results("Representation: every name", jobs))
        vectors = joined(results, "pooled")[:, : context.blocks].astype(np.float32)
        context.run.save_arrays("name_residuals", {"mean": vectors})
        context.run.save_table(
            "residual_values", _histograms(joined(results, "whole"), panel, layers)
        )

    def seconds(self, speeds: Speeds) -> float:
        names = name_table(self.plan.scenario, self.options.seed)
        return len(names) * self.plan.preset.panel_profiles * speeds.scattered


def _histograms(values: np.ndarray, panel: pd.DataFrame, layers: list[int]) -> pd.DataFrame:
    tables = []
    for index, layer in enumerate(layers):
        low, high = np.quantile(values[:, index], [_TAIL, 1 - _TAIL])
        edges = np.linspace(low, high, _BINS + 1)
        for group, rows in panel[panel.group != STAND_INS].groupby("group", sort=False):
            own = values[rows.index, index]
            share = np.histogram(own, edges)[0] / own.size
            bins = {"low": edges[:-1], "high": edges[1:], "share": share}
            tables.append(pd.DataFrame({"group": group, "layer": layer, **bins}))
    return pd.concat(tables, ignore_index=True)
