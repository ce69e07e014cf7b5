// Command validate holds the JSON on its standard input to the schema in a file.
//
// It is a program because the library takes 8 ms to load, and the tests of the command line start their own binary
// thousands of times.
package main

import (
	"log"
	"os"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

func main() {
	schema, err := jsonschema.NewCompiler().Compile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(os.Stdin)
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		log.Fatal(err)
	}
}
