"""The experiments and the synonym classes of Castaño et al. 2016, on a site's own data."""
