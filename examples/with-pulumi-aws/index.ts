import * as ec2ops from "@ec2ops/pulumi-ec2ops";
import * as aws from "@pulumi/aws";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();

// ec2ops does not read aws:region, so both providers get the region from one place.
const region = config.require<aws.Region>("region");
const awsProvider = new aws.Provider("aws", { region });
const opsProvider = new ec2ops.Provider("ec2ops", { region });
const inAws = { provider: awsProvider };

const vpc = new aws.ec2.Vpc("main", { cidrBlock: "10.0.0.0/16" }, inAws);
const zones = aws.getAvailabilityZonesOutput({ state: "available" }, inAws);
const subnets = [0, 1].map(i => new aws.ec2.Subnet(`private-${i}`, {
    vpcId: vpc.id,
    cidrBlock: `10.0.${i}.0/24`,
    availabilityZone: zones.names[i],
}, inAws));
const subnetIds = subnets.map(subnet => subnet.id);

const withinVpc = { protocol: "tcp", fromPort: 80, toPort: 80, cidrBlocks: [vpc.cidrBlock] };
const http = new aws.ec2.SecurityGroup("http", { vpcId: vpc.id, ingress: [withinVpc], egress: [withinVpc] }, inAws);

const balancer = new aws.lb.LoadBalancer("web", { internal: true, subnets: subnetIds, securityGroups: [http.id] }, inAws);
const targets = new aws.lb.TargetGroup("web", { vpcId: vpc.id, protocol: "HTTP", port: 80 }, inAws);
const listener = new aws.lb.Listener("web", {
    loadBalancerArn: balancer.arn,
    protocol: "HTTP",
    port: 80,
    defaultActions: [{ type: "forward", targetGroupArn: targets.arn }],
}, inAws);

const web = new ec2ops.RollingFleet("web", {
    sourceAmiId: config.require("webAmiId"),
    instanceType: "t3.micro",
    subnetIds,
    securityGroupIds: [http.id],
    targetGroupArns: [targets.arn],
    healthCheckType: "ELB",
    minSize: 2,
    maxSize: 4,
    managedPolicyArns: [aws.iam.ManagedPolicy.AmazonSSMManagedInstanceCore],
}, {
    providers: [awsProvider, opsProvider],
    // A target group checks health only once a listener uses it.
    dependsOn: [listener],
});

const database = new aws.ec2.Instance("database", {
    ami: config.require("databaseAmiId"),
    instanceType: "t3.small",
    subnetId: subnets[0].id,
}, inAws);

const data = new ec2ops.DetachableVolume("data", {
    // From the subnet: the instance's zone is unknown while the instance is being replaced.
    availabilityZone: subnets[0].availabilityZone,
    size: 100,
    encrypted: true,
    instanceId: database.id,
    deviceName: "/dev/sdf",
    stopInstanceBeforeDetaching: true,
}, { provider: opsProvider });

export const url = pulumi.interpolate`http://${balancer.dnsName}`;
export const webRole = web.roleName;
export const dataDevice = data.devicePath;
