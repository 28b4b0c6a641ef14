# The potential energy of a ring of bodies, the plane of that ring, and a fit of the pull above it.
#
#     Rscript ring.R
library(distcompute)

count <- 500
angle <- 2 * pi * seq_len(count) / count
ring <- cbind(x = cos(angle), y = sin(angle), z = 0)
forces <- dc_gravity(1 / count, ring, softening = 0.1)
cat(sprintf("energy %.15f\n", sum(forces$potential / count) / 2))

# Tilted, the ring still has all its variance in two directions.
tilt <- rbind(c(1, 0, 0), c(0, 0.6, 0.8), c(0, -0.8, 0.6))
model <- dc_pca(dc_matmul(ring, tilt), 2)
cat(sprintf("in a plane %.6f\n", sum(model$variance_ratios)))

# Bodies without mass feel the potential on the axis, which tells the ring's radius.
z <- seq(0.1, 2, by = 0.1)
probed <- dc_gravity(c(rep(1 / count, count), 0 * z), rbind(ring, cbind(0, 0, z)))
axis <- data.frame(z, potential = tail(probed$potential, length(z)))
fit <- dc_fit(potential ~ -m / sqrt(r^2 + z^2), axis, start = c(m = 2, r = 2))
cat(sprintf("radius %.6f\n", abs(fit$parameters[["r"]])))

record <- dc_run("forces", "plummer:1000", softening = 0.01)
cat(sprintf("bodies %d\n", record$result$bodies))
