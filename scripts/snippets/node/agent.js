// A small agent with no tracing of its own. The check adds the manual's snippet, which calls `main`.
import process from "node:process";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, tool } from "ai";
import { z } from "zod";

export async function main() {
  const lookUp = tool({
    description: "Says where an order is.",
    inputSchema: z.object({ order: z.number() }),
    execute: ({ order }) => `Order ${order} has shipped.`,
  });
  await generateText({
    model: createOpenAI({ baseURL: process.env.MODEL_URL, apiKey: "none" }).chat("scripted"),
    prompt: "Where are my orders?",
    tools: { look_up: lookUp },
    stopWhen: stepCountIs(100),
  });
}
