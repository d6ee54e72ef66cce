variable "sourceAmiId" { type = string }
variable "region" { type = string }
variable "subnetIds" { type = list(string) }
variable "zone" { type = string }
variable "instanceId" { type = string }

resource "aws_ami_copy" "web" {
  name              = "web"
  source_ami_id     = var.sourceAmiId
  source_ami_region = var.region
}

resource "aws_launch_template" "web" {
  name          = "web"
  image_id      = aws_ami_copy.web.id
  instance_type = "t3.micro"
}

resource "aws_autoscaling_group" "web" {
  name                      = "web"
  min_size                  = 5
  max_size                  = 5
  vpc_zone_identifier       = var.subnetIds
  health_check_grace_period = 0

  launch_template {
    id      = aws_launch_template.web.id
    version = aws_launch_template.web.latest_version
  }
}

# A DetachableVolume is these two together.
resource "aws_ebs_volume" "data" {
  availability_zone = var.zone
  size              = 20
  type              = "gp3"
}

resource "aws_volume_attachment" "data" {
  volume_id   = aws_ebs_volume.data.id
  instance_id = var.instanceId
  device_name = "/dev/sdf"
}
