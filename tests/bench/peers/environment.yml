dependencies:
  - terraform=1.15.5
  - terraform-provider-aws=6.46.0
  - ansible=13.4.0
  - boto3=1.43.107
