package mailtest

import (
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// ServeDNS answers on loopback, and returns its address. Each record is written as
// "SRV name host:port", "MX name host", "TXT name text" or "FAIL name". No other name exists.
func ServeDNS(t testing.TB, records ...string) string {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for buffer := make([]byte, 4096); ; {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(buffer[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			packed, err := answer(query, records).Pack()
			if err != nil {
				t.Error(err)
			}
			_, _ = conn.WriteTo(packed, from) // the asker may have gone
		}
	})
	t.Cleanup(func() {
		conn.Close()
		serving.Wait()
	})
	return conn.LocalAddr().String()
}

func answer(query dnsmessage.Message, records []string) *dnsmessage.Message {
	question := query.Questions[0]
	reply := &dnsmessage.Message{Header: dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RCode: dnsmessage.RCodeNameError}, Questions: query.Questions}
	for i, record := range records {
		fields := strings.Fields(record)
		if fields[1]+"." != question.Name.String() {
			continue
		}
		reply.RCode = dnsmessage.RCodeSuccess
		var body dnsmessage.ResourceBody
		switch kind := fields[0]; {
		case kind == "FAIL":
			reply.RCode = dnsmessage.RCodeServerFailure
		case "Type"+kind != question.Type.String():
		case kind == "SRV":
			host, port, _ := strings.Cut(fields[2], ":")
			number, _ := strconv.ParseUint(port, 10, 16)
			body = &dnsmessage.SRVResource{Priority: uint16(i), Port: uint16(number), Target: dnsmessage.MustNewName(host + ".")}
		case kind == "MX":
			body = &dnsmessage.MXResource{Pref: uint16(i), MX: dnsmessage.MustNewName(fields[2] + ".")}
		case kind == "TXT":
			body = &dnsmessage.TXTResource{TXT: fields[2:]}
		}
		if body != nil {
			reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET}, Body: body})
		}
	}
	return reply
}
