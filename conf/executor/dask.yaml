description: A Dask cluster, local or at executor.address
kind: dask
address: null # of a scheduler; without one, a local cluster of n_jobs workers
