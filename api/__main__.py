from rewardsmith._cli import main

main()
