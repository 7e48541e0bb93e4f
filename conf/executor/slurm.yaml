description: Dask workers started as SLURM jobs
kind: dask
jobs: 4
slurm: # arguments of dask_jobqueue.SLURMCluster
  cores: 8
  memory: 16GB
  walltime: "04:00:00"
