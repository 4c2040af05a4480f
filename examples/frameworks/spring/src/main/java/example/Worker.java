package example;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

import org.springframework.amqp.core.Queue;
import org.springframework.amqp.rabbit.annotation.RabbitListener;
import org.springframework.amqp.support.converter.JacksonJsonMessageConverter;
import org.springframework.amqp.support.converter.MessageConverter;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** A Spring AMQP listener, on Spring Boot's defaults. Spring takes the broker from SPRING_RABBITMQ_ADDRESSES. */
@SpringBootApplication
public class Worker {
    private static final Path FINISHED = Path.of(System.getenv().getOrDefault("FINISHED", "finished.txt"));

    public record Order(Long n) {}

    public static void main(String[] args) {
        SpringApplication.run(Worker.class, args);
    }

    @Bean
    Queue orders() {
        return new Queue("orders");
    }

    @Bean
    MessageConverter json() {
        return new JacksonJsonMessageConverter();
    }

    @RabbitListener(queues = "orders")
    public void ship(Order order) throws IOException, InterruptedException {
        long n = order.n(); // throws on an order that has none
        Thread.sleep(200); // the work
        Files.writeString(FINISHED, n + "\n", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        System.out.println("done " + n);
    }
}
