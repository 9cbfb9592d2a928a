package experiment_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"pss_control/config"
	"pss_control/experiment"
	"pss_control/trace"
	"pss_control/urdf"
)

// What pss learn and pss certify do: an experiment sets up the packages learner and certifier from a URDF and parameters.
func Example() {
	description, err := urdf.Load("pendulum")
	if err != nil {
		log.Fatal(err)
	}
	x, err := experiment.New(config.Default(), description, nil)
	if err != nil {
		log.Fatal(err)
	}
	data, err := record().Snapshot() // recording.Load fills a store from a bag or a log
	if err != nil {
		log.Fatal(err)
	}

	fit, err := x.Learner().FitStructured(context.Background(), data, 0)
	if err != nil {
		log.Fatal(err)
	}
	inertia := fit.Estimator.Identified.Joints[0][0]
	fmt.Printf("%s: %.3f %s, and the URDF says %g\n", inertia.Name, inertia.Learned, inertia.Unit, inertia.Stated)

	certificate, _, err := x.Problem(fit.Estimator).Certify(context.Background(), data)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s; within 10 mrad: %v\n", certificate.Status, certificate.MaxError[0] < 0.01)
	// Output:
	// inertia: 0.075 kg·m², and the URDF says 0.0625
	// proved; within 10 mrad: true
}

// record logs 10 s of a pendulum that is a fifth heavier than its URDF, under PD control with random steps of torque.
func record() *trace.Store {
	const period, substeps = 0.001, 50
	const inertia, weight = 0.3 * 0.5 * 0.5, 0.3 * 9.81 * 0.5
	store, random := trace.NewStore(1), rand.New(rand.NewPCG(1, 2))
	var position, velocity, dither float64
	for k := range int64(10000) {
		if k%20 == 0 {
			dither = random.Float64() - 0.5
		}
		torque := 5*(1.2*math.Sin(2*period*float64(k))-position) - 0.5*velocity + dither
		store.Add(k*int64(1e9*period), []float64{position}, []float64{velocity}, []float64{torque})
		for range substeps {
			position += velocity * period / substeps / 2
			velocity += (torque + weight*math.Sin(position)) / inertia * period / substeps
			position += velocity * period / substeps / 2
		}
	}
	return store
}
