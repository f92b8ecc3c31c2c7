"""What rewardsmith is compared with."""
