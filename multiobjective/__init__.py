"""This private package plans for several objectives with different discounts, after Pitis, Bailey and Ba.

Import from `rewardsmith`.
"""
