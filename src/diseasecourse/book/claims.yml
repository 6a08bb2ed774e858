# The quantitative claims of both papers. A tolerance is set before any result is seen, and stays.
#
#   where         the place in the paper
#   statement     the claim in our words, ending with the quantity that a chapter computes
#   reported      the paper's figure; left out where the paper has none, or only plots it
#   tolerance     how far ours may lie from it; with at_most, how far above it
#   above, below  the direction: the side of a neutral value on which the paper puts the quantity
#   format        how the figures are written
#
# Sizes of samples have a tolerance of about a tenth. Lags and effects have half the paper's figure,
# as do the biases of Table 1. A claim made in words alone has a direction and no figure.
# No claim is a wall time, so that two builds with one seed give the same ledger.

- paper: Zhu and Sabuncu
  data: adni
  claims:
    adni-subjects:
      where: Section 3.1
      statement: Subjects in the sample
      reported: 3057
      tolerance: 300
      format: ",.0f"
    adni-visits:
      where: Section 3.1
      statement: Visits in the sample
      reported: 9716
      tolerance: 1000
      format: ",.0f"
    adni-visits-each:
      where: Section 3.1
      statement: Mean visits a subject
      reported: 3.2
      tolerance: 0.3
      format: .1f
    adni-entry-age:
      where: Section 3.1
      statement: Mean age at baseline (years)
      reported: 73.3
      tolerance: 1
      format: .1f
    adni-entry-age-sd:
      where: Section 3.1
      statement: Standard deviation of age at baseline (years)
      reported: 17.2
      tolerance: 1.7
      format: .1f
    adni-error-mmse:
      where: Figure 2
      statement: The model's mean absolute error in MMSE, given two visits (points)
      format: .2f
    adni-error-adas:
      where: Figure 2
      statement: The model's mean absolute error in ADAS-Cog, given two visits (points)
      format: .2f
    adni-error-cdr:
      where: Figure 2
      statement: The model's mean absolute error in CDR-SB, given two visits (points)
      format: .2f
    adni-history-wins:
      where: Figure 2
      statement: The model beats all six benchmarks at each length of history (largest one-sided p)
      reported: 0.04
      tolerance: 0
      at_most: true
      below: 0.5
      format: .4f
    adni-history-helps:
      where: Figure 2
      statement: More history makes the model more accurate (change in error, shortest history to longest)
      below: 0
      format: .0%
    adni-fixed-worsen:
      where: Figure 2
      statement: The four population curves do worse after longer histories (change in error, shortest to longest)
      above: 0
      format: .0%
    adni-fixed-worst:
      where: Figure 2
      statement: The population curves are the least accurate (their mean error over the two adaptive benchmarks')
      above: 1
      format: .2f
    adni-line-varies:
      where: Figure 2
      statement: The subject's own line has the most variable error (its rank by standard deviation, largest first)
      reported: 1
      tolerance: 0
      format: .0f
    adni-model-steady:
      where: Figure 2
      statement: The model's error is among the least variable (its rank of seven by standard deviation, smallest first)
      below: 4
      format: .0f
    adni-lines-no-better:
      where: Section 3.2
      statement: Straight population curves are no better than sigmoids (the sigmoids' error over the lines'; 2% is a tie)
      reported: 1
      tolerance: 0.02
      at_most: true
      format: .2f
    adni-horizon-wins:
      where: Figure 3
      statement: The model beats all six benchmarks at each horizon (largest one-sided p)
      reported: 0.03
      tolerance: 0
      at_most: true
      below: 0.5
      format: .4f
    adni-horizon-lead:
      where: Figure 3
      statement: Its lead over the benchmarks widens with the horizon (growth in mean lead, first horizon to last, points)
      above: 0
      format: .2f
    adni-mri-helps:
      where: Figure 4
      statement: Training on serial MRI improves MMSE forecasts at every length of history (least favourable change in error)
      below: 0
      format: .1%
    adni-lag-mmse-adas:
      where: Figure 5
      statement: MMSE turns before ADAS-Cog (years)
      reported: 3.5
      tolerance: 1.75
      above: 0
      format: .2f
    adni-lag-adas-cdr:
      where: Figure 5
      statement: ADAS-Cog turns before CDR-SB (years)
      reported: 11
      tolerance: 5.5
      above: 0
      format: .2f
    adni-apoe-rate:
      where: Table 2
      statement: Each APOE4 allele raises the peak rate of progression (share of the mean rate)
      reported: 0.245
      tolerance: 0.1225
      above: 0
      format: .1%
    adni-apoe-onset:
      where: Table 2
      # The paper says "forward", and the table's signs are lost. We read it as earlier.
      statement: Each APOE4 allele brings the inflection forward (change in years)
      reported: -0.11
      tolerance: 0.055
      below: 0
      format: .2f
    adni-sex-rate:
      where: Table 2
      statement: Men progress faster than women (share of the mean rate)
      reported: 0.0925
      tolerance: 0.04625
      above: 0
      format: .2%
    adni-sex-onset:
      where: Table 2
      statement: Men's inflection comes later (change in years)
      reported: 0.31
      tolerance: 0.155
      above: 0
      format: .2f
    adni-education-rate:
      where: Table 2
      statement: A decade of education raises the peak rate (share of the mean rate)
      reported: 0.081
      tolerance: 0.0405
      above: 0
      format: .1%
    adni-education-onset:
      where: Table 2
      statement: A decade of education delays the inflection (change in years)
      reported: 0.44
      tolerance: 0.22
      above: 0
      format: .2f
    adni-personalised:
      where: Figure 6
      statement: Forecasts from four visits beat those from none (change in error on the same later visits)
      below: 0
      format: .0%

- paper: Wang and Wang
  data: simulated
  # Table 1's row labels were lost, so which row is which parameter is our reading.
  claims:
    meff-bias-rate:
      where: Table 1
      statement: Rates are recovered (worst relative bias)
      reported: 0.050
      tolerance: 0.025
      at_most: true
      format: .1%
    meff-bias-onset:
      where: Table 1
      statement: Inflection ages are recovered (worst relative bias)
      reported: 0.009
      tolerance: 0.0045
      at_most: true
      format: .2%
    meff-bias-onset-effect:
      where: Table 1
      statement: Effects of sex on inflection age are recovered (worst absolute bias, in units of 60 years)
      reported: 0.027
      tolerance: 0.0135
      at_most: true
      format: .3f
    meff-bias-resilience:
      where: Table 1
      statement: The log odds of resilience and their effects of sex are recovered (worst absolute bias)
      reported: 0.272
      tolerance: 0.136
      at_most: true
      format: .3f
    meff-bias-measurement:
      where: Table 1
      statement: Thresholds, ageing slopes and amplitudes are recovered (worst absolute bias)
      reported: 0.050
      tolerance: 0.025
      at_most: true
      format: .3f

- paper: Wang and Wang
  data: ppmi
  claims:
    ppmi-subjects:
      where: Section 5.2
      statement: Subjects in the sample
      format: ",.0f"
    ppmi-markers:
      where: Figure 2
      statement: Markers in the model
      reported: 77
      tolerance: 8
      format: .0f
    ppmi-modalities:
      where: Section 5.1
      statement: Modalities in the model
      reported: 10
      tolerance: 0
      format: .0f
    ppmi-follow-up:
      where: Section 5.1
      statement: Median follow-up of those seen after baseline (years)
      reported: 4
      tolerance: 1
      format: .1f
    ppmi-shared-factors:
      where: Section 5.2
      statement: Three shared factors, which the paper takes from prior knowledge (the number that BIC chooses)
      reported: 3
      tolerance: 0
      format: .0f
    ppmi-fitted-correlations:
      where: Figure 2
      statement: Fitted scores correlate more strongly than observed ones (gain in mean absolute correlation)
      above: 0
      format: .2f
    ppmi-shift-correlations:
      where: Figure 2
      statement: Shifts correlate more strongly than observed scores (gain in mean absolute correlation)
      above: 0
      format: .2f
    ppmi-factor-motor:
      where: Figure 3
      statement: The first shared factor stands for motor signs and DaTscan (their mean absolute correlation with it, less the other markers')
      above: 0
      format: .2f
    ppmi-factor-cognitive:
      where: Figure 3
      statement: The second stands for cognition (its markers' mean absolute correlation with it, less the others')
      above: 0
      format: .2f
    ppmi-factor-autonomic:
      where: Figure 3
      statement: The third stands for SCOPA-AUT and MDS-UPDRS Part I (their mean absolute correlation with it, less the others')
      above: 0
      format: .2f
    ppmi-auc-pd:
      where: Figure 3
      statement: The first factor separates patients from controls (AUC)
      above: 0.5
      format: .2f
    ppmi-auc-prodromal:
      where: Figure 3
      statement: The first factor separates prodromal subjects from controls (AUC)
      above: 0.5
      format: .2f
    ppmi-medication:
      where: Section 5.4
      statement: For almost all markers, fitted scores or shifts track time to medication better than observed scores (share of markers)
      above: 0.5
      format: .0%
    ppmi-rem:
      where: Section 5.4
      statement: For almost all markers, fitted scores or shifts track the REM-sleep score better than observed scores (share of markers)
      above: 0.5
      format: .0%
    ppmi-motor-before-cognitive:
      where: Figure 4
      statement: MDS-UPDRS items turn before cognitive markers (gap between median inflection ages, years)
      above: 0
      format: .1f
    ppmi-earliest-items:
      where: Figure 4
      statement: Global spontaneity of movement and facial expression turn early (share of the other MDS-UPDRS items that both precede)
      above: 0.5
      format: .0%
    ppmi-putamen-earliest:
      where: Figure 4
      statement: The putamen turns first among cognitive and imaging markers (rank of its earlier side)
      reported: 1
      tolerance: 0
      format: .0f
    ppmi-putamen-fastest:
      where: Figure 4
      statement: The putamen has the highest rate among them (rank of its faster side)
      reported: 1
      tolerance: 0
      format: .0f
    ppmi-caudate-next:
      where: Figure 4
      statement: The caudate comes next (rank of its earlier side by inflection age, leaving out the putamen)
      reported: 1
      tolerance: 0
      format: .0f
