# Record Gower's distances from cluster::daisy, on a generated table with gaps.
#   Rscript scripts/checks/make_gower_case.R
library(cluster)
set.seed(1)
n <- 18
grades <- c("low", "middle", "high")
table <- data.frame(
  area = round(rlnorm(n, 3), 2),
  plots = sample(1:6, n, TRUE),
  crop = factor(sample(c("rice", "maize", "palm"), n, TRUE)),
  irrigated = runif(n) < 0.5,
  grade = ordered(sample(grades, n, TRUE), grades)
)
for (column in c("area", "crop", "irrigated", "grade")) table[sample(n, 2), column] <- NA

# daisy takes a logical column for asymmetric unless it is told otherwise.
distances <- daisy(table, metric = "gower", type = list(symm = "irrigated"))
medoids <- pam(distances, 3)$id.med
case <- list(
  source = paste("cluster", packageVersion("cluster"), "on", R.version.string),
  table = table,
  grades = grades,
  distances = as.vector(distances),
  pam_objective = sum(apply(as.matrix(distances)[, medoids], 1, min)),
  average_heights = hclust(distances, "average")$height
)
jsonlite::write_json(case, "tests/preparation/daisy.json",
  dataframe = "columns", na = "null", digits = NA, auto_unbox = TRUE
)
