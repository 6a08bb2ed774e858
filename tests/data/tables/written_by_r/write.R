# Writes the other files in this folder, whose rows are invented. It needs haven and bit64.
visits <- data.frame(
  ID = bit64::as.integer64(c("9007199254740993", "9007199254740993", "7")),
  born = as.Date(c("1950-01-01", "1950-01-01", "1960-01-01")),
  seen = as.POSIXct(c("2010-01-01 00:30", "2014-01-01 00:30", "2020-01-01 00:30"), "Asia/Tokyo"),
  y = haven::labelled_spss(c(1.5, 99, 3), c(refused = 99), na_values = 99),
  falls = c(2L, NA, 0L),
  sex = haven::labelled(c(2, 2, 1), c(male = 1, female = 2)),
  site = factor(c("Zürich", NA, "Oslo")),
  gait = ordered(c("steady", "shuffling", NA), c("steady", "shuffling", "frozen")),
  arm = haven::labelled(c("A", "A", "B"), c(active = "A")),
  left = as.Date(c(Inf, Inf, NA), origin = "1970-01-01"),
  note = c("a", NA, "b")
)
visits$unused <- list(1, 1:2, "c")
saveRDS(visits, "visits.rds")
sites <- data.frame(site = "Oslo", beds = 3)
save(sites, visits, file = "visits.rda", compress = "xz")

plain <- data.frame(
  ID = c("007", "007", "7"),
  born = visits$born,
  seen = as.Date(c("2010-01-01", "2014-01-01", "2020-01-01")),
  y = c(1.5, haven::tagged_na("R"), 3),
  sex = structure(c(2, 2, 1), format.sas = "SEX")
)
haven::write_sas(plain, "visits.sas7bdat")

# As in ADNIMERGE2: tibbles, with labels for codes and dates as dates.
PTDEMOG <- tibble::tibble(RID = 1, PTDOB = "03/1940", PTGENDER = factor("Female"))
DXSUM <- tibble::tibble(
  RID = 1, COLPROT = factor("ADNI2"), VISCODE2 = "bl", EXAMDATE = as.Date("2010-03-15"),
  DIAGNOSIS = "MCI"
)
MMSE <- tibble::tibble(
  RID = c(1, 1), VISCODE2 = c("sc", "m12"), VISDATE = as.Date(c("2010-02-10", "2011-03-15")),
  MMSCORE = c(27, 25)
)
dir.create("invented_adni", showWarnings = FALSE)
for (name in c("PTDEMOG", "DXSUM", "MMSE")) {
  save(list = name, file = file.path("invented_adni", paste0(name, ".rda")), compress = "bzip2")
}
