"""Genotypes in the files of PLINK and in VCF."""
