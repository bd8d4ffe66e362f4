/* Sends over TCP on loopback for ever, to a socket whose filter drops one packet in eight. */
#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

int main(void) {
    struct sock_filter drop_some[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned)(SKF_AD_OFF + SKF_AD_RANDOM)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 7, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, ~0U),
    };
    struct sock_fprog filter = {.len = sizeof drop_some / sizeof *drop_some, .filter = drop_some};
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(9), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    int on = 1, receiver = -1;
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1) ||
        connect(sender, (struct sockaddr *)&address, sizeof address) ||
        (receiver = accept(listener, NULL, NULL)) < 0 ||
        setsockopt(sender, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
        setsockopt(receiver, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter))
        return 1;
    static char bytes[65536];
    for (;;) {
        send(sender, bytes, 100, MSG_DONTWAIT);
        recv(receiver, bytes, sizeof bytes, MSG_DONTWAIT);
        usleep(4000);
    }
}
