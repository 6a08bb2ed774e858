# Every file name, column name and code that the ADNI and PPMI readers assume.
# None of it has been checked against a real download.
#
# Names and codes are matched without regard to case or punctuation, so Years_bl finds Years.bl.
#   files    a table's names, best first, without an ending or dates
#   columns  what is read from it, by today's names; `shared` ones are read from every table
#   aliases  other names for a column, tried in order after today's
#   codes    each meaning, and how it may be spelt

ADNI:
  subject: RID
  missing: [-1, -4]
  shared: [PTID, VISCODE2, VISCODE, VISDATE, EXAMDATE, PHASE, update_stamp]
  aliases:
    PHASE: [COLPROT]
    TOTSCORE: [TOTAL11]
    TOTAL13: [TOTALMOD]
  tables:
    ADNIMERGE:
      files: [ADNIMERGE, TADPOLE_D1_D2]
      columns: [AGE, Years_bl, EXAMDATE_bl, DX, DX_bl, PTGENDER, PTEDUCAT, APOE4, MMSE, ADAS11,
                ADAS13, CDRSB, Hippocampus, Ventricles, WholeBrain, ICV]
    PTDEMOG:
      files: [PTDEMOG]
      columns: [PTDOB, PTDOBYY, PTDOBMM, PTGENDER, PTEDUCAT]
    APOERES:
      files: [APOERES]
      columns: [GENOTYPE, APGEN1, APGEN2]
    DXSUM:
      files: [DXSUM, DXSUM_PDXCONV, DXSUM_PDXCONV_ADNIALL]
      columns: [DIAGNOSIS, DXCURREN, DXCHANGE]
    ADAS:
      files: [ADAS, ADAS_ADNIGO23, ADAS_ADNIGO2]
      columns: [TOTSCORE, TOTAL13]
    ADASSCORES:
      files: [ADASSCORES]
      columns: [TOTSCORE, TOTAL13]
    MMSE:
      files: [MMSE]
      columns: [MMSCORE]
    CDR:
      files: [CDR]
      columns: [CDRSB, CDMEMORY, CDORIENT, CDJUDGE, CDCOMMUN, CDHOME, CDCARE]
    UCSFFSX7:
      files: [UCSFFSX7]
      columns: &freesurfer [ST29SV, ST88SV, ST37SV, ST96SV, ST30SV, ST89SV, ST10CV, OVERALLQC,
                            VENTQC, HIPPOQC, LHIPQC, RHIPQC, STATUS]
    UCSFFSX6: {files: [UCSFFSX6], columns: *freesurfer}
    UCSFFSX51: {files: [UCSFFSX51], columns: *freesurfer}
    UCSFFSX: {files: [UCSFFSX], columns: *freesurfer}
  codes:
    phase:
      ADNI1: [1]
      ADNIGO: [GO]
      ADNI2: [2]
      ADNI3: [3]
      ADNI4: [4]
    visit:  # besides months from baseline: m06, m12, …
      bl: [m0, m00, 4_bl]
      screening: [sc, scmri, 4_sc]
      failed: [f]
    diagnosis:
      CN: [1, NL, HC, SMC]
      MCI: [2, EMCI, LMCI]
      Dementia: [3, AD, DEM]
    diagnosis_change:
      CN: [1, 7, 9, NL]
      MCI: [2, 4, 8]
      Dementia: [3, 5, 6]
    sex:
      male: [1, M]
      female: [2, F]
    apoe4:
      0: [2/2, 2/3, 3/2, 3/3]
      1: [2/4, 4/2, 3/4, 4/3]
      2: [4/4]
    quality:
      pass: []
      partial: [Hippocampus Only]
      fail: []
    review:
      complete: []
      partial: []
  rules:
    everyone: All_Subjects  # a name may have a prefix; any other than this may mean a selection
    withdrawn: 381_S_10\d{3}  # the PTIDs that ADNI removed over the quality of their data
    freesurfer_versions: [UCSFFSX7, UCSFFSX6, UCSFFSX51, UCSFFSX]  # newest first
    regions:
      hippocampus: {parts: [ST29SV, ST88SV], quality: [HIPPOQC, LHIPQC, RHIPQC]}
      ventricles: {parts: [ST37SV, ST96SV, ST30SV, ST89SV], quality: [VENTQC]}
    cdr_boxes: [CDMEMORY, CDORIENT, CDJUDGE, CDCOMMUN, CDHOME, CDCARE]
    ranges:  # volumes in mm³; anything outside becomes missing, and is counted
      MMSE: [0, 30]
      ADAS11: [0, 70]
      ADAS13: [0, 85]
      CDRSB: [0, 18]
      education: [0, 40]
      hippocampus: [1000, 20000]
      ventricles: [1000, 400000]
      whole_brain: [400000, 2000000]
      ICV: [800000, 2600000]
    near_days: 45  # a row with no usable visit code joins a visit this near
    apart_days: 183  # a row this far from the rest of its visit stands alone
    misdated_years: 2  # a date this far from what its visit code implies is wrong

PPMI:
  subject: PATNO
  missing: []
  shared: [EVENT_ID, INFODT, LAST_UPDATE]
  aliases:
    EVENT_ID: [CLINICAL_EVENT]
    NP3RIGRL: [PN3RIGRL]
    CAUDATE_L_REF_CWM: [DATSCAN_CAUDATE_L, CAUDATE_L]
    CAUDATE_R_REF_CWM: [DATSCAN_CAUDATE_R, CAUDATE_R]
    PUTAMEN_L_REF_CWM: [DATSCAN_PUTAMEN_L, PUTAMEN_L]
    PUTAMEN_R_REF_CWM: [DATSCAN_PUTAMEN_R, PUTAMEN_R]
  # `items` are ordinal markers. Each of the `scores` is a continuous marker: the sum of the
  # columns named, each given with its highest value. A visit takes its date from the first table.
  tables:
    Status:
      files: [Participant_Status, Patient_Status]
      columns: [COHORT, COHORT_DEFINITION, ENROLL_CAT, ENROLL_STATUS]
      flags: [ENRLLRRK2, ENRLGBA, ENRLSNCA, ENRLPRKN, ENRLPINK1]  # genetic enrolment
    Demographics:
      files: [Demographics, Randomization_table]
      columns: [BIRTHDT, SEX, GENDER]
    MDS-UPDRS I:
      files: [MDS-UPDRS_Part_I_Patient_Questionnaire]
      modality: MDS-UPDRS
      items: [NP1SLPN, NP1SLPD, NP1PAIN, NP1URIN, NP1CNST, NP1FATG]
    MDS-UPDRS II:
      files: [MDS_UPDRS_Part_II__Patient_Questionnaire]
      modality: MDS-UPDRS
      items: [NP2SPCH, NP2SALV, NP2HWRT, NP2HOBB, NP2TRMR]
    MDS-UPDRS III:
      files: [MDS-UPDRS_Part_III]
      modality: MDS-UPDRS
      columns: [PDSTATE, PDTRTMNT, PAG_NAME, PD_MED_USE, ON_OFF_DOSE]
      items: [NP3RIGN, NP3FACXP, NP3RIGRU, NP3RIGLU, NP3RIGRL, NP3RIGLL, NP3FTAPR, NP3FTAPL,
              NP3HMOVR, NP3HMOVL, NP3PRSPR, NP3PRSPL, NP3TTAPR, NP3TTAPL, NP3LGAGL, NP3POSTR,
              NP3BRADY, NP3RTARU, NP3RTCON]
    SCOPA-AUT:
      files: [SCOPA-AUT]
      modality: SCOPA-AUT
      items: [SCAU1, SCAU2, SCAU3, SCAU4, SCAU5, SCAU6, SCAU7, SCAU8, SCAU9, SCAU10, SCAU11,
              SCAU12, SCAU13, SCAU14, SCAU15, SCAU16, SCAU17, SCAU18, SCAU19, SCAU20, SCAU21]
    Fluency:
      files: [Modified_Semantic_Fluency, Semantic_Fluency]
      modality: Fluency
      unit: words
      scores:
        VLTANIM: {VLTANIM: .inf}
        VLTVEG: {VLTVEG: .inf}
        VLTFRUIT: {VLTFRUIT: .inf}
        VLT_total: {VLTANIM: .inf, VLTVEG: .inf, VLTFRUIT: .inf}
    MoCA:
      files: [Montreal_Cognitive_Assessment__MoCA_]
      modality: MoCA
      unit: points
      scores:
        MCATOT: {MCATOT: 30}
        MoCA_visuospatial: {MCAALTTM: 1, MCACUBE: 1, MCACLCKC: 1, MCACLCKN: 1, MCACLCKH: 1}
        MoCA_attention: {MCAFDS: 1, MCABDS: 1, MCAVIGIL: 1, MCASER7: 3}
        MoCA_language: {MCASNTNC: 2, MCAVF: 1}
        MoCA_recall: {MCAREC1: 1, MCAREC2: 1, MCAREC3: 1, MCAREC4: 1, MCAREC5: 1}
        MoCA_orientation: {MCADATE: 1, MCAMONTH: 1, MCAYR: 1, MCADAY: 1, MCAPLACE: 1, MCACITY: 1}
    SDMT:
      files: [Symbol_Digit_Modalities_Test, Symbol_Digit_Modalities]
      modality: SDMT
      unit: points
      scores: {SDMTOTAL: {SDMTOTAL: 110}}
    LNS:
      files: [Letter_-_Number_Sequencing, Letter_-_Number_Sequencing__PD_]
      modality: LNS
      unit: points
      scores: {LNS_TOTRAW: {LNS_TOTRAW: 21}}
    HVLT:
      files: [Hopkins_Verbal_Learning_Test_-_Revised, Hopkins_Verbal_Learning_Test]
      modality: HVLT
      unit: words
      scores: {HVLT_recall: {HVLTRT1: 12, HVLTRT2: 12, HVLTRT3: 12}}
    JLO:
      files: [Benton_Judgement_of_Line_Orientation, Benton_Judgment_of_Line_Orientation]
      modality: JLO
      unit: points
      scores: {JLO_TOTRAW: {JLO_TOTRAW: 15}}
    CSF:
      files: [Current_Biospecimen_Analysis_Results, Biospecimen_Analysis_Results]
      modality: CSF
      columns: [TESTNAME, TESTVALUE, TYPE, UNITS, PROJECTID, RUNDATE]
    DaTscan:  # these three use different reference regions, so only the first found is read
      files: [Xing_Core_Lab_-_Quant_SBR, DaTScan_SBR_Analysis, DATScan_Analysis]
      modality: DaTscan
      columns: [DATSCAN_DATE, DATSCAN_ANALYZED, DATSCAN_LIGAND, CAUDATE_L_REF_CWM,
                CAUDATE_R_REF_CWM, PUTAMEN_L_REF_CWM, PUTAMEN_R_REF_CWM]
    REM sleep:
      files: [REM_Sleep_Behavior_Disorder_Screening_Questionnaire,
              REM_Sleep_Behavior_Disorder_Questionnaire, REM_Sleep_Disorder_Questionnaire]
      columns: [DRMVIVID, DRMAGRAC, DRMNOCTB, SLPLMBMV, SLPINJUR, DRMVERBL, DRMFIGHT, DRMUMV,
                DRMOBJFL, MVAWAKEN, DRMREMEM, SLPDSTRB]
      flags: [STROKE, HETRA, PARKISM, RLS, NARCLPSY, DEPRS, EPILEPSY, BRNINFM, CNSOTH]
    Medication log:
      files: [LEDD_Concomitant_Medication_Log]
      columns: [STARTDT]
    Medication use:
      files: [Use_of_PD_Medication]
      columns: [PDMEDYN]
  codes:
    group:
      PD: [1, "Parkinson's Disease", 9, Early Imaging,  # PPMI's guide allows pooling these
           Early Imaging (original study participants only)]
      HC: [2, Healthy Control, Control]
      SWEDD: [3]
      Prodromal: [4, PRODROMA]
      GCPD: [GENPD]
      GCUN: [GENUN]
      GRPD: [REGPD]
      GRUN: [REGUN]
    enrolment:
      enrolled: [Withdrew, Withdraw Deceased, Complete, Baseline, Baseline Withdraw]
      never enrolled: [Screen failed, Screen scheduled, Screened, Declined, Excluded, Pending]
    sex:
      male: [1, M]
      female: [0, F]
    legacy_sex:
      male: [2]
      female: [0, 1]
    answer:
      1: ["Yes", "True"]
      0: ["No", "False"]
    MDS-UPDRS: {0: [], 1: [], 2: [], 3: [], 4: [], unable to rate: [101, UR]}
    SCOPA-AUT: {0: [], 1: [], 2: [], 3: [], catheter: [9]}
    state:
      "OFF": [1]
      "ON": [2]
    form:
      "OFF": [NUPDR3OF]
      "ON": [NUPDR3ON, NUPDRS3A]
      either: [NUPDRS3, NUPDRDOSE3]
    analyte:
      log_abeta: [ABeta 1-42]
      log_asyn: [CSF Alpha-synuclein]
      log_ptau: [pTau]
      log_ttau: [tTau]
    specimen:
      CSF: [Cerebrospinal Fluid]
  rules:
    genetic: {PD: GCPD, Prodromal: GCUN}  # where a genetic flag moves a participant
    pooled_projects: [125, 159]  # one assay; other projects are never pooled
    excluded_ligand: TRODAT
    binding_ratios:
      CAUDATE_L: CAUDATE_L_REF_CWM
      CAUDATE_R: CAUDATE_R_REF_CWM
      PUTAMEN_L: PUTAMEN_L_REF_CWM
      PUTAMEN_R: PUTAMEN_R_REF_CWM
    near_days: 0
    apart_days: 95
