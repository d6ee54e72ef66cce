name: with-pulumi-aws
description: A fleet and a data volume beside a VPC, a balancer and an instance from pulumi-aws.
runtime: nodejs
config:
  region:
    type: string
  webAmiId:
    type: string
    description: An AMI that answers HTTP on port 80. Change it to roll the fleet.
  databaseAmiId:
    type: string
    description: Change it to replace the instance; the volume follows.
