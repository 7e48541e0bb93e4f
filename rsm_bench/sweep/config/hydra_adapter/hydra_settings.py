"""Hydra launches nothing here, so its own settings are refused, each with what does its job."""

from typing import Any

from rsm_bench.errors import UserError

_ANY_LAUNCHER = "n_jobs=N for this machine's cores, or executor=dask or executor=slurm"
_LAUNCHERS = {
    "basic": "n_jobs=1",
    "joblib": "n_jobs=N; by default every core works",
    "submitit_local": "n_jobs=N, and timeout=SECONDS to limit a work unit",
    "submitit_slurm": "executor=slurm executor.jobs=N executor.slurm.queue=NAME",
    **dict.fromkeys(
        ["ray", "ray_aws", "rq"], "executor=dask executor.address=tcp://HOST:8786 for a cluster"
    ),
}
# The first key that matches counts.
_REPLACEMENTS = {
    "hydra.launcher.n_jobs": "n_jobs=N",
    "hydra.launcher.partition": "executor=slurm executor.slurm.queue=NAME",
    "hydra.launcher.account": "executor=slurm executor.slurm.account=NAME",
    "hydra.launcher.cpus_per_task": "executor=slurm executor.slurm.cores=N",
    "hydra.launcher.mem_gb": "executor=slurm executor.slurm.memory=16GB",
    "hydra.launcher.timeout_min": "executor=slurm executor.slurm.walltime=HH:MM:SS",
    "hydra.launcher.array_parallelism": "executor=slurm executor.jobs=N",
    "hydra.launcher": _ANY_LAUNCHER,
    "hydra.sweeper": "lists such as ratio=[0.25,half] for a grid, or ratio=tuned for a search",
    "hydra.mode": "lists or commas, as in learner=tree,knn, which always sweep",
    "hydra.run": "out=DIR",
    "hydra.sweep": "out=DIR",
    "hydra.output": "out=DIR, which also gets the config",
    "hydra.output_subdir": "out=DIR, which also gets the config",
    "hydra.job.chdir": "out=DIR; the working folder never changes",
    "hydra.job.name": "name=NAME",
    "hydra.searchpath": "--config-dir DIR or conf_dir=DIR",
}


def refuse_hydra_setting(key: str, value: object, where: str = "") -> None:
    """Raise if `key` is one of Hydra's own, such as `hydra/launcher` or `hydra.run.dir`."""
    dotted = key.replace("/", ".")
    if dotted.split(".")[0] != "hydra":
        return
    matches = (
        text for start, text in _REPLACEMENTS.items() if f"{dotted}.".startswith(f"{start}.")
    )
    replacement = next(matches, None)
    if dotted == "hydra.launcher":
        replacement = _LAUNCHERS.get(str(value), _ANY_LAUNCHER)
    advice = (
        f"Use {replacement}."
        if replacement
        else "Leave it out: out= says where results go, and executor= and n_jobs= how work runs."
    )
    raise UserError(
        f"{where}{key} would be ignored: Hydra only composes the config, and rsm-bench runs the "
        f"sweep itself, to share work between its points. {advice}"
    )


def refuse_hydra_settings_in(content: dict[str, Any], where: str) -> None:
    """The same for a YAML file, from which Hydra would drop them without a word."""
    defaults = content.get("defaults")
    for entry in defaults if isinstance(defaults, list) else []:
        for group, choice in entry.items() if isinstance(entry, dict) else []:
            refuse_hydra_setting(str(group).removeprefix("override ").lstrip("/"), choice, where)
    if value := content.get("hydra"):
        key = "hydra"
        while isinstance(value, dict) and value:
            name, value = next(iter(value.items()))
            key += f".{name}"
        refuse_hydra_setting(key, value, where)
