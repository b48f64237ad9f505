# Each example of the pages on settings and clusters.
replicates: 30
lcms:
  fasta: my_proteome.fasta.gz
  sweeps:
    n: [5, 10, 100]
    phi: []          # no Figure 4
---
lcms:
  classifiers:
    naive_bayes:
      estimator: sklearn.naive_bayes.GaussianNB   # or a module in the working folder
      arguments: { var_smoothing: 1.0e-6 }
      proteins: all                               # or panel, the t-test's d (the default)
      standardise: true
---
lcms:
  sweeps:
    fold_change: [1.25, 1.55, 2]
---
slurm: { account: my_lab, partition: short }
