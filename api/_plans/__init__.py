"""Several objectives with different discounts, after Pitis, Bailey and Ba."""
