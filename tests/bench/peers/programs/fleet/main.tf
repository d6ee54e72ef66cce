variable "imageId" { type = string }
variable "subnetIds" { type = list(string) }
variable "targetGroupArn" { type = string }
variable "size" { type = number }
variable "healthCheckType" { type = string }
variable "graceSeconds" { type = number }
variable "timeoutSeconds" { type = number }

resource "aws_launch_template" "web" {
  name          = "web"
  image_id      = var.imageId
  instance_type = "t3.micro"
}

resource "aws_autoscaling_group" "web" {
  name                      = "web"
  min_size                  = var.size
  max_size                  = var.size
  desired_capacity          = var.size
  vpc_zone_identifier       = var.subnetIds
  target_group_arns         = [var.targetGroupArn]
  health_check_type         = var.healthCheckType
  health_check_grace_period = var.graceSeconds
  wait_for_elb_capacity     = var.size
  wait_for_capacity_timeout = "${var.timeoutSeconds}s"

  launch_template {
    id      = aws_launch_template.web.id
    version = aws_launch_template.web.latest_version
  }

  # One at a time, each after its successor has warmed up.
  instance_refresh {
    strategy = "Rolling"
    preferences {
      min_healthy_percentage = 100
      max_healthy_percentage = 100 + ceil(100 / var.size)
      instance_warmup        = var.graceSeconds
      auto_rollback          = true
      skip_matching          = true
    }
  }
}
