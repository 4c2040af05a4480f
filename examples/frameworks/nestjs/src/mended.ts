// The microservice of main.ts, which answers for each message after the work.
import { Controller, Module } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { Ctx, EventPattern, type MicroserviceOptions, Payload, RmqContext, Transport } from "@nestjs/microservices";

import { type Order, ship } from "./ship.js";

@Controller()
class OrdersController {
  @EventPattern<string>("order_placed")
  async placed(@Payload() order: Order, @Ctx() context: RmqContext): Promise<void> {
    const channel = context.getChannelRef();
    try {
      await ship(order);
    } catch (error) {
      // Nest does not answer for a handler that throws, and the message would hold its place in the prefetch.
      channel.nack(context.getMessage(), false, false);
      throw error;
    }
    channel.ack(context.getMessage());
  }
}

@Module({ controllers: [OrdersController] })
class AppModule {}

const app = await NestFactory.createMicroservice<MicroserviceOptions>(AppModule, {
  transport: Transport.RMQ,
  options: { urls: [process.env.AMQP_URL!], queue: "orders", queueOptions: { durable: true }, noAck: false, prefetchCount: 1 },
});
await app.listen();
