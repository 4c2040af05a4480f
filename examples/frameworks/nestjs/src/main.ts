// A NestJS microservice, on Nest's defaults.
import { Controller, Module } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { EventPattern, type MicroserviceOptions, Payload, Transport } from "@nestjs/microservices";

import { type Order, ship } from "./ship.js";

@Controller()
class OrdersController {
  @EventPattern("order_placed")
  async placed(@Payload() order: Order): Promise<void> {
    await ship(order);
  }
}

@Module({ controllers: [OrdersController] })
class AppModule {}

const app = await NestFactory.createMicroservice<MicroserviceOptions>(AppModule, {
  transport: Transport.RMQ,
  options: { urls: [process.env.AMQP_URL!], queue: "orders", queueOptions: { durable: true } },
});
await app.listen();
