// Runs the program in the working directory through the Automation API; see driver.go.
import * as path from "node:path";
import { LocalWorkspace, Stack } from "@pulumi/pulumi/automation";

async function main(command: string): Promise<void> {
    const program = async () => require(path.join(__dirname, "index"));
    const stack = await Stack.select("test", await LocalWorkspace.create({ workDir: ".", program }));
    const onOutput = (text: string) => process.stdout.write(text);
    await (command === "up" ? stack.up({ onOutput }) : stack.preview({ onOutput, expectNoChanges: true }));
}

main(process.argv[2]).catch(error => {
    console.error(error);
    process.exit(1);
});
