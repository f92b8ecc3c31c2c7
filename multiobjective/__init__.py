"""Several objectives with different discounts, after Pitis, Bailey and Ba. Private: import from `rewardsmith`."""
